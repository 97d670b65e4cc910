package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/control"
	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/observe"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Cleanup removes a case's objects. After an error, no other case may use the cluster.
type Cleanup func(context.Context) error

// caseRun is one case on its way through a session.
type caseRun struct {
	*Session
	deployment *deploy.Deployment
	result     result.Result
}

// Run takes a case to its verdict, and leaves its objects in the cluster until Cleanup is called.
// Cases whose footprints do not overlap may run at once.
func (s *Session) Run(ctx context.Context, c scenario.Case) (result.Result, Cleanup) {
	started := time.Now()
	ctx, release := s.whileAlive(ctx)
	defer release()

	run := &caseRun{Session: s, deployment: s.newDeployment(), result: s.group.Blank(c)}
	run.result.Attempts, run.result.Controls = 1, slices.Clone(s.controls)
	err := run.steps(ctx, c.Steps)
	if err != nil {
		err = withCause(ctx, err)
	}
	run.result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	if err = errors.Join(err, run.saveEvidence(c)); err != nil {
		run.result = run.result.Ended(result.Error, err.Error())
	}
	return run.result, run.cleanUp
}

func (r *caseRun) steps(ctx context.Context, steps []scenario.Step) error {
	if len(steps) == 0 {
		return errors.New("the case has no steps")
	}
	for _, step := range steps {
		if err := r.deploy(ctx, step.Deploy); err != nil {
			return err
		}
		observation, err := r.observe(ctx)
		if err != nil {
			return err
		}
		r.result.Outcome = verdict.Judge(step.Expect, observation)
		r.result.Steps = append(r.result.Steps, result.Step{Action: "deploy", Outcome: r.result.Outcome})
		if r.result.Verdict != result.Pass {
			break
		}
	}
	return nil
}

func (r *caseRun) deploy(ctx context.Context, objects []manifest.Object) error {
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply, "applying the objects")
	defer cancel()
	namespaces, err := r.deployment.Namespaces(ctx, objects)
	if err != nil {
		return err
	}
	if err := r.record(r.prover.Namespaces(ctx, namespaces)); err != nil {
		return err
	}
	if err := r.deployment.Prerequisites(ctx, objects); err != nil {
		return err
	}
	if err := r.prover.AwaitGrants(ctx); err != nil {
		return err
	}
	return r.deployment.Workloads(ctx, objects)
}

func (r *caseRun) record(controls []result.Control, err error) error {
	r.result.Controls = append(r.result.Controls, controls...)
	return err
}

func (r *caseRun) observe(ctx context.Context) (result.Observation, error) {
	report, err := r.watcher.Await(ctx, r.deployment.Applied(), r.options.Timeouts)
	if err != nil {
		return result.Observation{}, err
	}
	observation := report.Observation()
	if report.TimedOut {
		if err := r.record(r.prover.Controllers(ctx)); err != nil {
			return result.Observation{}, fmt.Errorf("%s; %w", observation.Reason, err)
		}
	}
	observation.NotChecked = r.deployment.NotChecked()
	err = r.addExempted(ctx, &observation, report.Findings)
	return observation, err
}

func (r *caseRun) addExempted(ctx context.Context, observation *result.Observation, findings []observe.Finding) error {
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply, "checking for exemptions")
	defer cancel()
	for _, finding := range findings {
		if finding.Pod == nil {
			continue
		}
		found, err := r.prover.WouldRefuse(ctx, finding.Pod)
		if errors.Is(err, control.ErrInconclusive) {
			observation.NotChecked = append(observation.NotChecked, result.NotChecked{Object: finding.Workload.Workload, Reason: err.Error()})
		} else if err != nil {
			return err
		}
		observation.Exempted = append(observation.Exempted, violation.On(finding.Workload.Workload, found)...)
	}
	observation.Exempted = violation.Set(observation.Exempted)
	return nil
}

func (r *caseRun) cleanUp(ctx context.Context) error {
	// A request that failed may still have created something that was not recorded.
	if r.result.Verdict == result.Error {
		return errors.New("the case ended in an error, so what it left is not known")
	}
	ctx, release := r.whileAlive(ctx)
	defer release()
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Cleanup, "removing the case's objects")
	defer cancel()
	return r.deployment.Remove(ctx)
}
