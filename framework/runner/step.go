package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/probe"
)

// step carries a step out and judges it. The error is for one that could not be tested.
func (r *caseRun) step(ctx context.Context, step scenario.Step) (result.Outcome, error) {
	r.deployment.BeginStep()
	r.releases.hooks = observe.Report{}
	if r.runsPods() {
		r.current.watcher.BeginStep(&r.scope)
	}
	if err := r.act(ctx, step); err != nil {
		return result.Outcome{}, err
	}
	if err := r.enforcePolicies(ctx); err != nil {
		return result.Outcome{}, err
	}
	if step.Probe != nil {
		if wrong, err := r.probe(ctx, *step.Probe); wrong != "" || err != nil {
			return failed(wrong), err
		}
	}
	if step.Expect != nil {
		observation, err := r.observe(ctx, *step.Expect)
		return verdict.Judge(beforeDiagnosis(*step.Expect), observation), err
	}
	if refused := r.deployment.Refused(); refused != nil {
		return failed("the server refused " + refused.Error()), nil //nolint:nilerr // a refusal is a verdict
	}
	if hooks := r.releases.hooks.Observation(); len(hooks.Workloads) > 0 && (hooks.State == result.Blocked || hooks.State == result.Stuck) {
		return verdict.Judge(verdict.Expectation{State: result.Admitted}, hooks), nil
	}
	return r.judgeUnexpecting(ctx, step)
}

// judgeUnexpecting looks for the refusals that a step with no expectation has led to, which only a controller gets to hear.
func (r *caseRun) judgeUnexpecting(ctx context.Context, step scenario.Step) (result.Outcome, error) {
	rest := r.Steps[len(r.result.Steps)+1:]
	// What a case starts with is there for its first written step to change, and that step's expect judges every workload again.
	isSetUp := len(r.result.Steps) == 0 && len(rest) > 0 && rest[0].Expect != nil && rest[0].Uninstall == "" && rest[0].Delete == nil
	if len(rest) > 0 && (isSetUp || step.Probe != nil || rest[0].Action() == "expect") && len(r.releases.hooks.Findings) == 0 {
		return result.Outcome{Verdict: result.Pass}, nil
	}
	var next verdict.Expectation
	if index := slices.IndexFunc(rest, func(later scenario.Step) bool { return later.Expect != nil }); index >= 0 {
		next = *rest[index].Expect
	}
	var seen []violation.Violation
	for _, earlier := range r.result.Steps {
		seen = append(seen, earlier.Violations...)
	}
	observation, err := r.glance(ctx)
	return verdict.JudgeUnexpecting(observation, seen, next), err
}

func failed(reason string) result.Outcome {
	return result.Outcome{Verdict: result.Fail, Observation: result.Observation{Reason: reason}}
}

func (r *caseRun) act(ctx context.Context, step scenario.Step) error {
	switch {
	case step.Uninstall != "":
		return r.uninstall(ctx, step.Uninstall)
	case len(step.Deploy)+len(step.Installs) > 0:
		return r.install(ctx, step)
	default:
		return r.change(ctx, step)
	}
}

// install has no bound of its own, since each hook has one.
func (r *caseRun) install(ctx context.Context, step scenario.Step) error {
	err := r.deploy(ctx, step.Deploy)
	for i := 0; err == nil && i < len(step.Installs); i++ {
		install := step.Installs[i]
		if install.Chart != nil {
			err = r.deployRelease(ctx, *install.Chart)
		} else {
			err = r.importAgent(ctx, *install.Import)
		}
		if err == nil {
			err = r.deploy(ctx, install.Then)
		}
	}
	if err != nil {
		return err
	}
	return r.checkPatches(step)
}

func (r *caseRun) change(ctx context.Context, step scenario.Step) (err error) {
	bound := r.options.Timeouts.Apply
	if r.cluster.Traits().SelfHardened && step.Reconfigure != nil {
		bound = r.options.Timeouts.Boot
	}
	ctx, cancel := timeout.Within(ctx, bound, "the step "+step.Action())
	defer cancel()
	switch {
	case step.Patch != nil:
		err = r.deployment.Patch(ctx, *step.Patch, r.supplyImages)
	case step.Delete != nil:
		err = r.deployment.Delete(ctx, *step.Delete, r.current.watcher.Pods)
	case step.Reconfigure != nil:
		err = r.reconfigure(ctx, *step.Reconfigure)
	default:
		return nil
	}
	// Any of these can change the policy of a namespace, or who may use which.
	if err == nil {
		err = r.proveNamespaces(ctx)
	}
	if err == nil {
		err = r.current.prover.AwaitGrants(ctx)
	}
	return err
}

func (r *caseRun) deploy(ctx context.Context, objects []manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply*time.Duration(1+len(objects)/objectsPerBound), "the step deploy")
	defer cancel()
	r.books.Objects = append(r.books.Objects, objects...)
	objects, err := r.supplyImages(ctx, r.withhold(objects))
	if err != nil {
		return err
	}
	if err := r.deployment.Namespaces(ctx, objects); err != nil {
		return err
	}
	if err := r.proveNamespaces(ctx); err != nil {
		return err
	}
	if err := r.deployment.Prerequisites(ctx, objects); err != nil {
		return err
	}
	if err := r.current.prover.AwaitGrants(ctx); err != nil {
		return err
	}
	return r.deployWorkloads(ctx, objects)
}

func (r *caseRun) proveNamespaces(ctx context.Context) error {
	return r.record(r.current.prover.Namespaces(ctx, r.deployment.NamespaceNames()))
}

// reconfigure changes admission only. The nodes and the components' other flags stay as the cluster was started.
func (r *caseRun) reconfigure(ctx context.Context, hardening profile.Profile) error {
	started := r.group.Profile
	if r.runsPods() && hardening.HardensNodes() != started.HardensNodes() {
		r.notChecked = append(r.notChecked, result.NotChecked{
			Object: "profile " + string(profile.RKE2CIS), Reason: "only its admission side was reconfigured; the nodes stayed as they were",
		})
	}
	r.result.Modelled = sorted.Set(r.result.Modelled, r.group.Modelled(hardening))
	admissionOnly := hardening
	admissionOnly.Names = started.Names
	err := r.cluster.Reconfigure(ctx, admissionOnly)
	if r.reconfigured = r.reconfigured || !isSkip(err); err != nil {
		return fmt.Errorf("reconfiguring the cluster: %w", err)
	}
	proved, err := r.prove(ctx, hardening)
	if err != nil {
		return r.record(proved.controls, err)
	}
	r.adopt(proved)
	return nil
}

// probe returns the last wrong answer if the right one does not come in time.
func (r *caseRun) probe(ctx context.Context, question scenario.Probe) (wrong string, err error) {
	r.learnSecrets(ctx)
	waitCtx, cancel := timeout.Within(ctx, cmp.Or(question.Timeout, r.options.Timeouts.Settle), "the probe")
	defer cancel()
	if err = probe.AwaitHiding(waitCtx, r.Client, r.current.watcher, question, &r.secrets); err == nil || ctx.Err() != nil {
		return "", err
	}
	wrong = question.Object.String() + ": " + err.Error()
	return wrong, r.blameCluster(ctx, wrong)
}

// blameCluster returns an error if a time-out was the cluster's doing rather than the workload's.
func (r *caseRun) blameCluster(ctx context.Context, waitedFor string) error {
	var nodes []string
	for _, node := range r.ownNodes() {
		nodes = append(nodes, node.Name())
	}
	if err := errors.Join(r.record(r.current.prover.Controllers(ctx)), r.record(r.current.prover.Kubelets(ctx, nodes))); err != nil {
		return fmt.Errorf("%s; %w", waitedFor, err)
	}
	return nil
}
