package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/dropped"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// drops explains a workload that is stuck, or a probe that fails, by the network policy that drops its traffic.
type drops struct {
	*workspace
	guard *guard
	// isWatching is set once the nodes note their drops, and unwatched says why they cannot.
	isWatching bool
	unwatched  error
}

func (d *drops) watch() dropped.Watch {
	return dropped.Watch{Client: d.Client, Nodes: d.OwnNodes(), Watcher: d.guard.Watcher}
}

// start has the nodes note their drops, if the case may meet a policy.
func (d *drops) start(ctx context.Context, spec scenario.Case) {
	hasPolicy := slices.ContainsFunc(spec.Objects(), func(object manifest.Object) bool { return object.Body.GetKind() == "NetworkPolicy" })
	if d.followsPods && len(d.OwnNodes()) > 0 && (hasPolicy || spec.Profile.HardensNodes()) {
		d.unwatched = d.watch().Start(ctx)
		d.isWatching = d.unwatched == nil
	}
}

// canExplain reports whether the nodes have noted their drops.
func (d *drops) canExplain() bool {
	if d.unwatched != nil {
		d.journal.addNotChecked("NetworkPolicy", "whether one is the cause is not known, since the nodes cannot note their drops: "+d.unwatched.Error())
	}
	return d.isWatching
}

// patience is how long a retry gets.
func (d *drops) patience() time.Duration {
	const steadyPeriods = 8
	return min(steadyPeriods*d.Timeouts.Steady, d.Timeouts.Settle)
}

func expectsDrop(expect *verdict.Expectation) bool {
	return expect != nil && slices.ContainsFunc(expect.Violations, func(entry violation.Violation) bool { return entry.Source == violation.Network })
}

// await is Watcher.Await, except that a workload which a policy keeps from getting ready is blocked and not stuck.
func (d *drops) await(ctx context.Context, query observe.Query, expect verdict.Expectation) (observe.Report, error) {
	// A drop leaves no message. A case that expects one need not wait out the time-out, since the proof rules out a slow start.
	if d.isWatching && expectsDrop(&expect) {
		early := query
		early.Timeouts.Settle = d.patience() / 2
		early.SkipStability = true
		report, err := d.guard.Watcher.Await(ctx, early)
		if err != nil {
			return report, err
		}
		if err := d.explain(ctx, query, &report); err != nil || report.Observation().State == result.Blocked {
			return report, err
		}
	}
	report, err := d.guard.Watcher.Await(ctx, query)
	if err == nil && query.Ready {
		err = d.explain(ctx, query, &report)
	}
	return report, err
}

func (d *drops) explain(ctx context.Context, query observe.Query, report *observe.Report) error {
	var all, stuck []string
	for _, finding := range report.Findings {
		all = append(all, finding.Workload.Workload)
		if finding.State == result.Stuck && finding.Pod != nil && len(finding.Violations) == 0 {
			stuck = append(stuck, finding.Workload.Workload)
		}
	}
	if len(stuck) == 0 || !d.canExplain() {
		return nil
	}
	needed, err := d.watch().Prove(ctx, all, d.patience(), func(ctx context.Context, bound time.Duration) (bool, error) {
		return d.restart(ctx, query, stuck, bound)
	})
	for i := range report.Findings {
		finding := &report.Findings[i]
		if id := finding.Workload.Workload; len(needed) > 0 && slices.Contains(stuck, id) {
			finding.State = result.Blocked
			finding.Reason = ""
			finding.Violations = violation.On(id, dropped.Violations(concerning(id, needed)))
			report.TimedOut = false
		}
	}
	return err
}

// concerning returns the connections that a workload makes itself. If it makes none, it waits for another workload that does.
func concerning(workload string, needed []dropped.Suspect) []dropped.Suspect {
	if own := slices.DeleteFunc(slices.Clone(needed), func(one dropped.Suspect) bool { return one.From.Name != workload }); len(own) > 0 {
		return own
	}
	return needed
}

// restart replaces the workloads' pods where a controller makes new ones, and reports whether all get ready within the bound.
func (d *drops) restart(ctx context.Context, query observe.Query, workloads []string, bound time.Duration) (bool, error) {
	d.Progress.Begin("trying " + strings.Join(workloads, ", ") + " again, to see whether a network policy is the cause")
	query.Applied = slices.DeleteFunc(slices.Clone(query.Applied), func(applied deploy.Applied) bool { return !slices.Contains(workloads, applied.Object.ID()) })
	for _, applied := range query.Applied {
		if kind := applied.Object.Body.GetKind(); kind == "Pod" || strings.HasSuffix(kind, "Job") {
			continue
		}
		if err := d.deployment.KillPods(ctx, d.guard.Watcher.Pods(applied.Stored)); err != nil {
			return false, err
		}
	}
	query.Timeouts.Settle = bound
	// A program that exits when it cannot connect is ready until then.
	query.Timeouts.StableFor = min(query.Timeouts.StableFor, d.Timeouts.Steady)
	query.Stable = nil
	query.Scope = query.Scope.Only(workloads)
	query.Awaited = nil
	query.ExpectAddition = false
	report, err := d.guard.Watcher.Await(ctx, query)
	return report.Observation().State == result.Ready, err
}

// explainProbe returns the violations that keep a probe from its answer, if any.
func (d *drops) explainProbe(ctx context.Context, ask func(ctx context.Context, bound time.Duration) error) ([]violation.Violation, error) {
	if !d.canExplain() {
		return nil, nil
	}
	var all []string
	for _, applied := range d.deployment.Current() {
		all = append(all, applied.Object.ID())
	}
	needed, err := d.watch().Prove(ctx, all, d.patience(), func(ctx context.Context, bound time.Duration) (bool, error) {
		return ask(ctx, bound) == nil, context.Cause(ctx)
	})
	var found []violation.Violation
	for _, one := range needed {
		found = append(found, violation.On(one.From.Name, dropped.Violations(concerning(one.From.Name, needed)))...)
	}
	return violation.Set(found), err
}
