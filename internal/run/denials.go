package run

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
	"github.com/gauntlet-e2e/gauntlet/internal/run/denial"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// denials reads what SELinux has denied to a case's pods, and explains the denials that it did not log.
type denials struct {
	*workspace
	guard   *guard
	steps   []scenario.Step
	modules []profile.PolicyModule
	// reader is nil unless the case reads denials.
	reader *denial.Reader
	// findings are by the index of their step.
	findings map[int][]observe.Finding
}

func (d *denials) start(ctx context.Context) error {
	target, err := d.SELinuxTarget()
	if err == nil {
		d.reader, err = denial.NewReader(ctx, target)
	}
	return err
}

// explain finds the violations behind a container's failure that its output does not name.
func (d *denials) explain(ctx context.Context, failure observe.Failure) ([]violation.Violation, error) {
	if found, err := d.noexecViolation(ctx, failure); found != nil || err != nil {
		return found, err
	}
	if d.reader == nil {
		return failure.Violations, nil
	}
	return d.reader.Explain(ctx, failure)
}

// addTo gives each workload what the kernel has denied its pods, even if they run.
func (d *denials) addTo(ctx context.Context, findings []observe.Finding) error {
	var pods []*corev1.Pod
	for _, finding := range findings {
		pods = append(pods, finding.Pods...)
	}
	denied, err := d.reader.Denials(ctx, pods)
	for i := range findings {
		finding := &findings[i]
		for _, pod := range finding.Pods {
			finding.Violations = slices.Concat(finding.Violations, violation.On(finding.Workload.Workload, denied[pod.UID]))
		}
		finding.Violations = violation.JoinContainers(violation.Set(finding.Violations))
	}
	return err
}

// finish runs after the last step. It looks for late denials and explains the silent ones, and the case passes only after that.
func (d *denials) finish(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, d.Timeouts.Apply, "explaining the denials")
	defer cancel()
	if err := d.failOnLateDenials(ctx); err != nil {
		return err
	}
	for i, step := range d.journal.result.Steps[:min(len(d.journal.result.Steps), len(d.steps))] {
		if !slices.ContainsFunc(step.Violations, isSilent) {
			continue
		}
		observation := step.Observation
		if err := d.diagnose(ctx, observation.Violations, d.findings[i]); err != nil {
			return err
		}
		if observation.State != result.Stuck {
			observation.Reason = ""
			d.journal.result.Steps[i].Outcome = verdict.Judge(*d.steps[i].Expect, observation)
		}
		if d.journal.result.Steps[i].Verdict != result.Pass {
			d.journal.result.Steps = d.journal.result.Steps[:i+1]
			break
		}
	}
	return nil
}

func isSilent(v violation.Violation) bool {
	return v.Rule == selinux.SilentDenial
}

// failOnLateDenials adds a step that fails if a denial has come since the last expectation, as a probe may cause.
func (d *denials) failOnLateDenials(ctx context.Context) error {
	last := len(d.journal.result.Steps) - 1
	if expect := d.steps[last].Expect; d.journal.result.Steps[last].Verdict != result.Pass || expect != nil && expect.NeedsRunningPods() {
		return nil
	}
	var findings []observe.Finding
	for _, applied := range d.deployment.Current() {
		if applied.Stored.Body != nil {
			findings = append(findings, observe.Finding{Workload: result.Workload{Workload: applied.Object.ID()}, Pods: d.guard.Watcher.Pods(applied.Stored)})
		}
	}
	if err := d.addTo(ctx, findings); err != nil {
		return err
	}
	reported := result.Summarize(d.journal.result.Steps).Violations
	late := slices.DeleteFunc(observe.Report{Findings: findings}.Observation().Violations, func(v violation.Violation) bool {
		return slices.ContainsFunc(reported, func(other violation.Violation) bool { return other.Rule == v.Rule && other.Workload == v.Workload })
	})
	if len(late) > 0 {
		outcome := failed("the kernel has denied what no step expected")
		outcome.Violations = late
		outcome.Unexpected = late
		d.journal.result.Steps = append(d.journal.result.Steps, result.Step{Action: "audit", Outcome: outcome})
	}
	return nil
}

func (d *denials) diagnose(ctx context.Context, violations []violation.Violation, findings []observe.Finding) (err error) {
	for _, finding := range findings {
		workload := finding.Workload.Workload
		index := slices.IndexFunc(violations, func(v violation.Violation) bool { return isSilent(v) && v.Workload == workload })
		if index < 0 {
			continue
		}
		d.Progress.Begin("explaining a silent denial in " + workload)
		if violations[index].Diagnosis, err = d.reader.Diagnose(ctx, finding.Pods, d.modules); err != nil {
			return fmt.Errorf("explaining the silent denial in %s: %w", workload, err)
		}
	}
	return nil
}

// beforeDiagnosis removes the diagnoses from an expectation, since they are known only after the last step.
func beforeDiagnosis(expect verdict.Expectation) verdict.Expectation {
	expect.Violations = slices.Clone(expect.Violations)
	for i := range expect.Violations {
		expect.Violations[i].Diagnosis = nil
	}
	return expect
}
