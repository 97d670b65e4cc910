package run

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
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

// start has the nodes note their drops, if the case may meet a policy. A case that expects a drop is skipped where they cannot.
func (d *drops) start(ctx context.Context, spec scenario.Case) error {
	hasPolicy := slices.ContainsFunc(spec.Objects(), func(object manifest.Object) bool { return object.Body.GetKind() == "NetworkPolicy" })
	if d.followsPods && len(d.OwnNodes()) > 0 && (hasPolicy || spec.Profile.HardensNodes()) {
		d.unwatched = d.watch().Start(ctx)
		d.isWatching = d.unwatched == nil
	}
	if d.unwatched == nil || !slices.ContainsFunc(spec.Steps, func(step scenario.Step) bool { return expectsDrop(step.Expect) }) {
		return nil
	}
	reason := "the case expects a dropped connection, and the nodes cannot note their drops; use a node image that has nft: " + d.unwatched.Error()
	if err := cmp.Or(context.Cause(ctx), d.guard.checkClusterAlive(ctx, reason)); err != nil {
		return err
	}
	return cluster.Unprovable(reason)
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
		if err := d.explain(ctx, query, &report); err != nil {
			return report, err
		}
		if slices.ContainsFunc(report.Findings, isDropped) {
			return d.awaitOthers(ctx, query, report)
		}
	}
	report, err := d.guard.Watcher.Await(ctx, query)
	if err == nil && query.Ready {
		err = d.explain(ctx, query, &report)
	}
	return report, err
}

func isDropped(finding observe.Finding) bool {
	return slices.ContainsFunc(finding.Violations, func(one violation.Violation) bool { return one.Source == violation.Network })
}

// awaitOthers gives the workloads that no policy holds up the whole wait, of which an early report has only the start.
func (d *drops) awaitOthers(ctx context.Context, query observe.Query, early observe.Report) (observe.Report, error) {
	var held []observe.Finding
	var others []string
	for _, finding := range early.Findings {
		if isDropped(finding) {
			held = append(held, finding)
		} else {
			others = append(others, finding.Workload.Workload)
		}
	}
	if len(others) == 0 {
		return early, nil
	}
	report, err := d.guard.Watcher.Await(ctx, narrowed(query, others))
	report.Findings = append(report.Findings, held...)
	report.Warnings = early.Warnings
	return report, err
}

func narrowed(query observe.Query, workloads []string) observe.Query {
	query.Applied = slices.DeleteFunc(slices.Clone(query.Applied), func(applied deploy.Applied) bool { return !slices.Contains(workloads, applied.Object.ID()) })
	query.Scope = query.Scope.Only(workloads)
	query.Awaited = nil
	query.ExpectAddition = false
	return query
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
	// Only a workload that works with the openings, and fails again without one, is held up by a policy.
	isCured := false
	var relapsed []string
	needed, err := d.watch().Prove(ctx, all, d.patience(), func(ctx context.Context, bound time.Duration) (bool, error) {
		unready, err := d.restart(ctx, query, stuck, bound)
		if isCured {
			relapsed = append(relapsed, unready...)
		}
		isCured = isCured || len(unready) == 0
		return len(unready) == 0, err
	})
	if isCured && len(needed) == 0 {
		d.journal.addNotChecked("NetworkPolicy", "one may be the cause: the pods got ready once their dropped connections were let through, and stayed so without that")
	}
	for i := range report.Findings {
		finding := &report.Findings[i]
		if id := finding.Workload.Workload; len(needed) > 0 && slices.Contains(relapsed, id) {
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

// restart replaces the workloads' pods where a controller makes new ones, and returns those that do not get ready within the bound.
func (d *drops) restart(ctx context.Context, query observe.Query, workloads []string, bound time.Duration) (unready []string, _ error) {
	d.Progress.Begin("trying " + strings.Join(workloads, ", ") + " again, to see whether a network policy is the cause")
	query = narrowed(query, workloads)
	for _, applied := range query.Applied {
		if kind := applied.Object.Body.GetKind(); kind == "Pod" || strings.HasSuffix(kind, "Job") {
			continue
		}
		if err := d.deployment.KillPods(ctx, d.guard.Watcher.Pods(applied.Stored)); err != nil {
			return workloads, err
		}
	}
	query.Timeouts.Settle = bound
	// A program that exits when it cannot connect is ready until then.
	query.Timeouts.StableFor = min(query.Timeouts.StableFor, d.Timeouts.Steady)
	query.Stable = nil
	report, err := d.guard.Watcher.Await(ctx, query)
	observed := report.Observation().Workloads
	return slices.DeleteFunc(slices.Clone(workloads), func(id string) bool {
		return slices.ContainsFunc(observed, func(one result.Workload) bool { return one.Workload == id && one.State == result.Ready })
	}), err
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
