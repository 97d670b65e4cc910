package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/dropped"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// await is Watcher.Await, except that a workload which a policy keeps from getting ready is blocked and not stuck.
func (d *drops) await(ctx context.Context, query observe.Query, expect verdict.Expectation) (observe.Report, error) {
	var held observe.Report
	d.decided = nil
	// A drop leaves no message. A case that expects one need not wait out the time-out, since the proof rules out a slow start.
	if d.isWatching && expectsDrop(&expect) {
		early := query
		early.Timeouts.Settle = d.patience() / 2
		early.SkipStability = true
		report, err := d.guard.Watcher.Await(ctx, early)
		if err != nil {
			return report, err
		}
		if held, err = d.explain(ctx, query, &report, true); err != nil {
			return report, err
		}
	}
	for {
		rest := without(query, held.Findings)
		report, err := d.guard.Watcher.Await(ctx, rest)
		if err != nil || !query.Ready {
			return report.With(held), err
		}
		more, err := d.explain(ctx, rest, &report, false)
		// A stuck workload ends the wait for the others. If it turns out to be blocked, they still have to get ready.
		if err != nil || len(more.Findings) == 0 || hasState(report, result.Stuck) || !hasState(report, result.Admitted) {
			return report.With(held), err
		}
		held = held.With(more)
	}
}

func hasState(report observe.Report, state result.State) bool {
	return slices.ContainsFunc(report.Findings, func(finding observe.Finding) bool { return finding.State == state && !finding.IsDormant })
}

// without leaves out the workloads that are decided. The query still looks for those that an operator adds.
func without(query observe.Query, decided []observe.Finding) observe.Query {
	if len(decided) == 0 {
		return query
	}
	isDecided := func(id string) bool {
		return id == "" || slices.ContainsFunc(decided, func(one observe.Finding) bool { return one.Workload.Workload == id })
	}
	query.Applied = slices.DeleteFunc(slices.Clone(query.Applied), func(applied deploy.Applied) bool { return isDecided(applied.Object.ID()) })
	query.Awaited = slices.DeleteFunc(slices.Clone(query.Awaited), isDecided)
	isSuperseded := query.Superseded
	query.Superseded = func(uid types.UID) bool {
		return isSuperseded(uid) || slices.ContainsFunc(decided, func(one observe.Finding) bool { return one.Maker.Body.GetUID() == uid })
	}
	return query
}

func narrowed(query observe.Query, workloads []string) observe.Query {
	query.Applied = slices.DeleteFunc(slices.Clone(query.Applied), func(applied deploy.Applied) bool { return !slices.Contains(workloads, applied.Object.ID()) })
	query.Scope = query.Scope.Only(workloads)
	query.Awaited = nil
	query.ExpectAddition = false
	return query
}

// explain blocks the report's stuck workloads that a policy holds up. It returns the findings that waiting longer must not change.
func (d *drops) explain(ctx context.Context, query observe.Query, report *observe.Report, isEarly bool) (decided observe.Report, _ error) {
	var all, stuck []string
	for _, finding := range report.Findings {
		all = append(all, finding.Workload.Workload)
		if finding.State == result.Stuck && isUnexplained(finding) {
			stuck = append(stuck, finding.Workload.Workload)
		}
	}
	if len(stuck) == 0 || !d.canExplain() {
		return decided, nil
	}
	bound := d.Timeouts.Settle
	if isEarly {
		bound = d.patience()
	}
	proof, err := d.prove(ctx, all, stuck, bound, func(ctx context.Context, workloads []string, bound time.Duration) ([]string, error) {
		d.Progress.Begin("trying " + strings.Join(workloads, ", ") + " again, to see whether a network policy is the cause")
		if err := d.restart(ctx, report.Findings, workloads); err != nil {
			return nil, err
		}
		return d.unreadyAfter(ctx, query, workloads, bound)
	})
	if err != nil || len(proof.Opened) == 0 {
		return decided, err
	}
	decided.Warnings = report.Warnings
	var exposed []string
	for i := range report.Findings {
		if finding := &report.Findings[i]; isUnexplained(*finding) {
			exposed = append(exposed, finding.Workload.Workload)
			if d.conclude(finding, proof) {
				decided.Findings = append(decided.Findings, *finding)
			}
		}
	}
	d.decided = append(d.decided, decided.Findings...)
	// The case has failed, and its evidence needs these pods' logs.
	if !isEarly && hasState(*report, result.Stuck) {
		return decided, nil
	}
	report.TimedOut = false
	// No pod may owe its start to an opening.
	return decided, d.restart(ctx, report.Findings, exposed)
}

// prove also restarts the workloads that were decided before, since its openings may have let them through.
func (d *drops) prove(ctx context.Context, workloads, failures []string, bound time.Duration, retry dropped.Retry) (dropped.Proof, error) {
	proof, err := d.watch().Prove(ctx, workloads, failures, bound, retry)
	var exposed []string
	for _, one := range proof.Opened {
		exposed = append(exposed, one.From.Name)
	}
	if err == nil {
		err = d.restart(ctx, d.decided, exposed)
	}
	return proof, err
}

// isUnexplained reports whether a workload has a pod, and is not ready for no known reason.
func isUnexplained(finding observe.Finding) bool {
	return (finding.State == result.Stuck || finding.State == result.Admitted) && finding.Pod != nil && len(finding.Violations) == 0
}

// conclude applies a proof to a workload that was not ready, and reports whether that decides it.
func (d *drops) conclude(finding *observe.Finding, proof dropped.Proof) bool {
	id := finding.Workload.Workload
	delete(d.doubts, id)
	if slices.Contains(proof.Relapsed, id) {
		finding.State = result.Blocked
		finding.Reason = ""
		finding.Violations = violation.On(id, dropped.Violations(concerning(id, proof.Needed)))
		return true
	}
	own := madeBy(id, proof.Opened)
	for _, one := range own {
		d.doubts[id] = append(d.doubts[id], "whether it needs this connection could not be proved: "+one.By(strings.Join(one.Policies, ", ")).Message)
	}
	if canRestart(*finding) {
		return false
	}
	if len(own) == 0 {
		d.doubts[id] = []string{"it was not started again after other workloads' dropped connections were let through for a moment"}
		return false
	}
	// It may have got through the opening, and would then look ready.
	finding.State = result.Stuck
	finding.Reason += "; a network policy dropped its connection, and it runs only once"
	return true
}

// canRestart reports whether a controller would make the workload's pods anew.
func canRestart(finding observe.Finding) bool {
	return !slices.Contains([]string{"Pod", "Job", "CronJob"}, finding.Maker.Body.GetKind())
}

func (d *drops) restart(ctx context.Context, findings []observe.Finding, workloads []string) error {
	for _, finding := range findings {
		if !slices.Contains(workloads, finding.Workload.Workload) || !canRestart(finding) {
			continue
		}
		if err := d.deployment.KillPods(ctx, d.guard.Watcher.Pods(finding.Maker)); err != nil {
			return err
		}
	}
	return nil
}

// unreadyAfter returns the workloads that do not get ready within the bound.
func (d *drops) unreadyAfter(ctx context.Context, query observe.Query, workloads []string, bound time.Duration) ([]string, error) {
	// A program that exits when it cannot connect is ready until then.
	query.Timeouts.StableFor = min(query.Timeouts.StableFor, d.Timeouts.Steady)
	query.Stable = nil
	deadline := time.Now().Add(bound)
	unready := slices.Clone(workloads)
	// One workload that is stuck ends the wait, and leaves the others admitted.
	for pending := workloads; len(pending) > 0; {
		query.Timeouts.Settle = max(time.Until(deadline), d.Timeouts.Persist)
		report, err := d.guard.Watcher.Await(ctx, narrowed(query, pending))
		if err != nil {
			return nil, err
		}
		pending = nil
		for _, one := range report.Observation().Workloads {
			if one.State == result.Admitted {
				pending = append(pending, one.Workload)
			}
			unready = slices.DeleteFunc(unready, func(id string) bool { return id == one.Workload && one.State == result.Ready })
		}
	}
	return unready, nil
}
