package run

import (
	"context"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// step carries a step out and judges it. The error is for one that could not be tested.
func (c *Case) step(ctx context.Context, step scenario.Step) (result.Outcome, error) {
	c.deployment.BeginStep()
	c.releases.hooks = observe.Report{}
	if c.RunsPods() {
		c.guard.Watcher.BeginStep(&c.observer.scope)
	}
	for _, stage := range []func(context.Context, scenario.Step) error{c.deployer.hosted.beginStep, c.act, c.deployer.hosted.endStep} {
		if err := stage(ctx, step); err != nil {
			return result.Outcome{}, err
		}
	}
	if err := c.deployer.engines.enforcePolicies(ctx); err != nil {
		return result.Outcome{}, err
	}
	if step.Probe != nil {
		if outcome, isAnswered, err := c.probe(ctx, step); !isAnswered {
			return outcome, err
		}
	}
	if step.Assert != nil {
		if wrong, err := c.assert(ctx, *step.Assert); wrong != "" || err != nil {
			return failed(wrong), err
		}
	}
	if step.Expect != nil {
		observation, err := c.observer.observe(ctx, *step.Expect)
		return verdict.Judge(beforeDiagnosis(*step.Expect), observation), err
	}
	if refused := c.deployment.Refused(); refused != nil {
		return failed("the server refused " + refused.Error()), nil //nolint:nilerr // a refusal is a verdict
	}
	if hooks := c.releases.hooks.Observation(); len(hooks.Workloads) > 0 && (hooks.State == result.Blocked || hooks.State == result.Stuck) {
		return verdict.Judge(verdict.Expectation{State: result.Admitted}, hooks), nil
	}
	return c.judgeWithoutExpect(ctx, step)
}

// judgeWithoutExpect judges a step that has no expectation. It still looks for refused pods, since only their controller sees such a
// refusal.
func (c *Case) judgeWithoutExpect(ctx context.Context, step scenario.Step) (result.Outcome, error) {
	rest := c.spec.Steps[len(c.journal.result.Steps)+1:]
	// A first step that only deploys is the set-up for the second, whose expectation judges every workload.
	isSetUp := len(c.journal.result.Steps) == 0 && len(rest) > 0 && rest[0].Expect != nil && rest[0].Uninstall == "" && rest[0].Delete == nil
	if len(rest) > 0 && (isSetUp || step.Asks() || rest[0].Action() == "expect") && len(c.releases.hooks.Findings) == 0 {
		return result.Outcome{Verdict: result.Pass}, nil
	}
	var next verdict.Expectation
	if index := slices.IndexFunc(rest, func(later scenario.Step) bool { return later.Expect != nil }); index >= 0 {
		next = *rest[index].Expect
	}
	var seen []violation.Violation
	for _, earlier := range c.journal.result.Steps {
		seen = append(seen, earlier.Violations...)
	}
	observation, err := c.observer.observeAdmission(ctx)
	return verdict.JudgeWithoutExpectation(observation, seen, next), err
}

func failed(reason string) result.Outcome {
	return result.Outcome{Verdict: result.Fail, Observation: result.Observation{Reason: reason}}
}

func (c *Case) act(ctx context.Context, step scenario.Step) error {
	switch {
	case step.Uninstall != "":
		return c.releases.uninstall(ctx, step.Uninstall)
	case step.HelmTest != "":
		return c.releases.test(ctx, step.HelmTest)
	case step.Rollback != nil:
		return c.releases.rollBack(ctx, *step.Rollback)
	case len(step.Deploy)+len(step.Installs) > 0:
		return c.install(ctx, step)
	default:
		return c.deployer.change(ctx, step)
	}
}

// install deploys a step's manifests and charts. It has no time limit of its own, since each hook has one.
func (c *Case) install(ctx context.Context, step scenario.Step) error {
	err := c.deployer.deploy(ctx, step.Deploy)
	for i := 0; err == nil && i < len(step.Installs); i++ {
		install := step.Installs[i]
		if install.Chart != nil {
			err = c.releases.install(ctx, *install.Chart)
		} else {
			err = c.importAgent(ctx, *install.Import)
		}
		if err == nil {
			err = c.deployer.deploy(ctx, install.Then)
		}
	}
	if err != nil {
		return err
	}
	return c.releases.checkPatches(step)
}

// importAgent deploys the manifest that a server writes for this cluster.
func (c *Case) importAgent(ctx context.Context, wanted scenario.Import) error {
	objects, controls, err := c.agent.Register(ctx, wanted)
	if err := c.journal.addControls(controls, err); err != nil {
		return err
	}
	if err := c.deployment.CheckAbsent(ctx, objects); err != nil {
		return err
	}
	return c.deployer.deploy(ctx, objects)
}
