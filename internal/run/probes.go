package run

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/assertion"
	"github.com/gauntlet-e2e/gauntlet/internal/run/probe"
)

// probe asks a step's probe until it gets the right answer. If that does not come in time, the outcome has the last wrong one, or the
// network policy that is in the way.
func (c *Case) probe(ctx context.Context, step scenario.Step) (_ result.Outcome, isAnswered bool, _ error) {
	wrong, violations, err := c.askProbe(ctx, step)
	if wrong == "" || err != nil {
		return result.Outcome{}, err == nil, err
	}
	outcome := failed(wrong)
	if len(violations) == 0 {
		return outcome, false, nil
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

// askProbe returns what was wrong with the last answer, if anything, and the network policies that are to blame.
func (c *Case) askProbe(ctx context.Context, step scenario.Step) (wrong string, _ []violation.Violation, err error) {
	c.learnSecrets(ctx)
	question := probe.Question{Probe: *step.Probe, Client: c.Client, Watcher: c.guard.Watcher, Secrets: c.evidence.Secrets()}
	if request := question.HTTP; request != nil && request.From != "" {
		var stop func() error
		if question.Caller, stop, err = c.deployer.startCaller(ctx, request.From); err != nil {
			return "", nil, err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	ask := func(ctx context.Context, bound time.Duration) error {
		ctx, cancel := timeout.Within(ctx, bound, "the probe")
		defer cancel()
		return question.Await(ctx)
	}
	bound := c.Timeouts.Settle
	if expectsDrop(step.Expect) {
		bound = c.drops.patience() / 2
	}
	if wrong, err = c.blame(ctx, question.Object.String(), ask(ctx, cmp.Or(question.Timeout, bound))); wrong == "" {
		return "", nil, err
	}
	violations, err := c.drops.explainProbe(ctx, ask)
	// The caller's name differs in every run, so the violation is the Service's.
	for i := range violations {
		if caller := question.Caller; caller != nil && violations[i].Workload == caller.Namespace+"/Pod/"+caller.Name {
			violations[i].Workload = question.Object.String()
		}
	}
	return wrong, violations, err
}

// assert returns what keeps an assertion from holding, if anything.
func (c *Case) assert(ctx context.Context, wanted scenario.Assertion) (wrong string, _ error) {
	c.learnSecrets(ctx)
	bounded, cancel := timeout.Within(ctx, cmp.Or(wanted.Timeout, c.Timeouts.Settle), "the assertion")
	defer cancel()
	check := assertion.Check{Assertion: wanted, Client: c.Client, Secrets: c.evidence.Secrets(), Deployed: c.coverage.Objects}
	return c.blame(ctx, wanted.Subject(), check.Await(bounded))
}

// blame makes a wrong answer the reason for a failure, unless the run has ended, the cluster has died or a pod still waits for its image.
func (c *Case) blame(ctx context.Context, subject string, answer error) (wrong string, _ error) {
	if answer == nil || ctx.Err() != nil {
		return "", answer
	}
	wrong = subject + ": " + answer.Error()
	if err := c.guard.checkClusterAlive(ctx, wrong); err != nil {
		return "", err
	}
	_, pods := c.guard.Watcher.Evidence(c.deployment.Current(), c.observer.scope)
	if err := c.guard.Watcher.RegistryFault(subject, pods); err != nil {
		return "", err
	}
	return wrong, nil
}
