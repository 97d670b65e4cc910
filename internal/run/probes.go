package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/probe"
)

// probe asks a step's probe until it gets the right answer. If that does not come in time, the outcome has the last wrong one, or the
// network policy that is in the way.
func (c *Case) probe(ctx context.Context, step scenario.Step) (_ result.Outcome, isAnswered bool, _ error) {
	c.learnSecrets(ctx)
	ask := func(ctx context.Context, bound time.Duration) error {
		ctx, cancel := timeout.Within(ctx, bound, "the probe")
		defer cancel()
		return probe.Await(ctx, c.Client, c.guard.Watcher, *step.Probe, c.evidence.Secrets())
	}
	bound := c.Timeouts.Settle
	if expectsDrop(step.Expect) {
		bound = c.drops.patience() / 2
	}
	wrong := ask(ctx, cmp.Or(step.Probe.Timeout, bound))
	if wrong == nil || ctx.Err() != nil {
		return result.Outcome{}, wrong == nil, wrong
	}
	outcome := failed(step.Probe.Object.String() + ": " + wrong.Error())
	if err := c.guard.checkClusterAlive(ctx, outcome.Reason); err != nil {
		return outcome, false, err
	}
	violations, err := c.drops.explainProbe(ctx, ask)
	if err != nil || len(violations) == 0 {
		return outcome, false, err
	}
	if step.Expect == nil {
		outcome.State = result.Blocked
		outcome.Violations = violations
		outcome.Unexpected = violations
		return outcome, false, nil
	}
	observation, err := c.observer.observe(ctx, verdict.Expectation{State: result.Ready, Workloads: step.Expect.Workloads, StableFor: step.Expect.StableFor})
	observation.Violations = violation.Set(slices.Concat(observation.Violations, violations))
	if observation.State != result.Stuck {
		observation.State = result.Blocked
	}
	return verdict.Judge(*step.Expect, observation), false, err
}
