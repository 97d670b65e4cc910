package runner

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
	"github.com/gauntlet-e2e/gauntlet/internal/run/denial"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

func (s *Session) selinuxTarget() (denial.Target, error) {
	node, err := denial.NodeOf(s.cluster.Nodes())
	return denial.Target{Client: s.Client, Node: node, Timeouts: s.options.Timeouts}, err
}

// proveSELinux is not repeated when a step reconfigures admission, by when a case may have made the node permissive.
func (s *Session) proveSELinux(ctx context.Context) ([]result.Control, error) {
	if !s.group.Profile.Has(profile.SELinux) {
		return nil, nil
	}
	target, err := s.selinuxTarget()
	if err != nil {
		return nil, err
	}
	ctx, cancel := s.within(ctx, s.options.Timeouts.Control, "proving SELinux")
	defer cancel()
	controls, err := denial.Prove(ctx, target, s.images)
	return controls, withCause(ctx, err)
}

// setUpNodes changes the nodes for the case, and starts to read their denials.
func (r *caseRun) setUpNodes(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply, "setting up the nodes")
	defer cancel()
	// Images are unpacked first, since they would keep the case's umask for good.
	if r.Setup.Umask != nil {
		for _, step := range r.Steps {
			if _, err := r.supplyImages(ctx, step.Deploy); err != nil {
				return err
			}
		}
	}
	if err := r.nodeChange.Apply(ctx, r.cluster.Nodes(), r.Setup); err != nil || !r.ReadsDenials() {
		return err
	}
	target, err := r.selinuxTarget()
	if err == nil {
		r.denials, err = denial.NewReader(ctx, target)
	}
	return err
}

// addDenials gives each workload what the kernel has denied its pods, even if they run.
func (r *caseRun) addDenials(ctx context.Context, findings []observe.Finding) error {
	var pods []*corev1.Pod
	for _, finding := range findings {
		pods = append(pods, finding.Pods...)
	}
	denials, err := r.denials.Denials(ctx, pods)
	for i := range findings {
		finding := &findings[i]
		for _, pod := range finding.Pods {
			finding.Violations = slices.Concat(finding.Violations, violation.On(finding.Workload.Workload, denials[pod.UID]))
		}
		finding.Violations = violation.JoinContainers(violation.Set(finding.Violations))
	}
	return err
}

// closeDenials follows the last step. A case has not passed until its denials are all known and explained.
func (r *caseRun) closeDenials(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, r.options.Timeouts.Apply, "explaining the denials")
	defer cancel()
	if err := r.failOnLateDenials(ctx); err != nil {
		return err
	}
	for i, step := range r.result.Steps[:min(len(r.result.Steps), len(r.Steps))] {
		if !slices.ContainsFunc(step.Violations, isSilent) {
			continue
		}
		observation := step.Observation
		if err := r.diagnose(ctx, observation.Violations, r.findings[i]); err != nil {
			return err
		}
		if observation.State != result.Stuck {
			observation.Reason = ""
			r.result.Steps[i].Outcome = verdict.Judge(*r.Steps[i].Expect, observation)
		}
		if r.result.Steps[i].Verdict != result.Pass {
			r.result.Steps = r.result.Steps[:i+1]
			break
		}
	}
	return nil
}

func isSilent(v violation.Violation) bool {
	return v.Rule == selinux.SilentDenial
}

// failOnLateDenials adds a step that fails if a denial has come since the last expectation, as a probe may cause.
func (r *caseRun) failOnLateDenials(ctx context.Context) error {
	last := len(r.result.Steps) - 1
	if expect := r.Steps[last].Expect; r.result.Steps[last].Verdict != result.Pass || expect != nil && expect.NeedsRunningPods() {
		return nil
	}
	var findings []observe.Finding
	for _, applied := range r.deployment.Current() {
		if applied.Stored.Body != nil {
			findings = append(findings, observe.Finding{Workload: result.Workload{Workload: applied.Object.ID()}, Pods: r.current.watcher.Pods(applied.Stored)})
		}
	}
	if err := r.addDenials(ctx, findings); err != nil {
		return err
	}
	reported := result.Summarize(r.result.Steps).Violations
	late := slices.DeleteFunc(observe.Report{Findings: findings}.Observation().Violations, func(v violation.Violation) bool {
		return slices.ContainsFunc(reported, func(other violation.Violation) bool { return other.Rule == v.Rule && other.Workload == v.Workload })
	})
	if len(late) > 0 {
		outcome := failed("the kernel has denied what no step expected")
		outcome.Violations, outcome.Unexpected = late, late
		r.result.Steps = append(r.result.Steps, result.Step{Action: "audit", Outcome: outcome})
	}
	return nil
}

func (r *caseRun) diagnose(ctx context.Context, violations []violation.Violation, findings []observe.Finding) (err error) {
	for _, finding := range findings {
		workload := finding.Workload.Workload
		index := slices.IndexFunc(violations, func(v violation.Violation) bool { return isSilent(v) && v.Workload == workload })
		if index < 0 {
			continue
		}
		r.options.Progress.Begin("explaining a silent denial in " + workload)
		if violations[index].Diagnosis, err = r.denials.Diagnose(ctx, finding.Pods, r.Setup.Modules); err != nil {
			return fmt.Errorf("explaining the silent denial in %s: %w", workload, err)
		}
	}
	return nil
}

// beforeDiagnosis leaves out of an expectation what is known only after the last step.
func beforeDiagnosis(expect verdict.Expectation) verdict.Expectation {
	expect.Violations = slices.Clone(expect.Violations)
	for i := range expect.Violations {
		expect.Violations[i].Diagnosis = nil
	}
	return expect
}
