package run

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// concurrentHearings is low, since an engine that is busy misses the API server's deadline.
const concurrentHearings = 4

// hearing gets every refusal and warning of the engines that run beside the API server.
type hearing struct {
	*workspace
	guard *guard
}

// complete asks the engines about each of this step's workloads and its pods, and about each other object that was refused or warned of.
func (h *hearing) complete(ctx context.Context, report *observe.Report) error {
	if !h.Engines.RunsAny() {
		return nil
	}
	completed := make([][]observe.Finding, len(report.Findings))
	heard := make([]host.Heard, len(report.Findings))
	counter := h.Progress.Count("asked the policy engines about %d of %d workloads", len(report.Findings))
	asking, askingCtx := errgroup.WithContext(ctx)
	asking.SetLimit(concurrentHearings)
	for i, finding := range report.Findings {
		completed[i] = []observe.Finding{finding}
		if finding.IsUntouched || finding.Maker.Body == nil || finding.State == result.Stuck && finding.Resend == nil {
			continue
		}
		if isRefusedItself(finding) {
			h.noteRehearsed(finding.Maker)
		}
		asking.Go(func() (err error) {
			defer counter.Add()
			completed[i], heard[i], err = h.hear(askingCtx, finding)
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return err
	}
	for i, finding := range report.Findings {
		addWarnings(report, finding.Workload.Workload, heard[i])
	}
	report.Findings = slices.Concat(completed...)
	return h.hearOtherObjects(ctx, report)
}

// hear returns a finding with the engines' answers. For a workload that was refused itself it adds the refusals of its pods, so that one
// run shows all that must change.
func (h *hearing) hear(ctx context.Context, finding observe.Finding) (completed []observe.Finding, _ host.Heard, err error) {
	if isRefusedItself(finding) {
		if completed, err = h.guard.server().JudgePods(ctx, finding.Maker, podtemplate.Of(finding.Maker).Pods); err != nil {
			return nil, host.Heard{}, err
		}
		completed = slices.DeleteFunc(completed, func(one observe.Finding) bool { return one.State != result.Blocked })
	}
	heard, err := h.hearAll(ctx, h.guard.server().Requests(finding))
	if err != nil {
		return nil, heard, fmt.Errorf("asking the policy engines about %s: %w", finding.Workload.Workload, err)
	}
	completed = append(completed, finding)
	for i := range completed {
		completed[i] = withHeard(completed[i], heard)
	}
	return completed, heard, nil
}

func isRefusedItself(finding observe.Finding) bool {
	return finding.Resend != nil && finding.Maker.Role() == manifest.Workload && finding.Maker.Body.GetKind() != "Pod"
}

func (h *hearing) hearOtherObjects(ctx context.Context, report *observe.Report) error {
	for _, applied := range h.deployment.Current() {
		object := applied.Object
		if len(applied.Warnings) == 0 || applied.Stored.Body == nil || object.Role() == manifest.Workload || product.EngineOf(object) != nil {
			continue
		}
		heard, err := h.hearAll(ctx, h.guard.server().Requests(observe.Finding{Maker: object}))
		if err != nil {
			return fmt.Errorf("asking the policy engines about %s: %w", object.ID(), err)
		}
		addWarnings(report, object.ID(), heard)
	}
	return nil
}

// hearAll returns what the engines say of all the requests. A rule that refuses both a workload and its pods counts once.
func (h *hearing) hearAll(ctx context.Context, requests []func(context.Context) error) (all host.Heard, _ error) {
	for _, send := range requests {
		heard, err := h.Engines.Hear(ctx, send)
		if err != nil {
			return all, err
		}
		all.IsComplete = heard.IsComplete
		all.Violations = withNewRules(all.Violations, heard.Violations)
		all.Warnings = withNewRules(all.Warnings, heard.Warnings)
		all.Texts = append(all.Texts, heard.Texts...)
	}
	all.Warnings = withNewRules(all.Violations, all.Warnings)[len(all.Violations):]
	return all, nil
}

// withNewRules appends those of the added violations whose rule the known ones lack.
func withNewRules(known, added []violation.Violation) []violation.Violation {
	return slices.Concat(known, slices.DeleteFunc(slices.Clone(added), func(one violation.Violation) bool {
		return slices.ContainsFunc(known, func(other violation.Violation) bool { return product.IsSameRule(one, other) })
	}))
}

// withHeard gives a finding the engines' own words, in place of the one denial that the API server happened to report.
func withHeard(finding observe.Finding, heard host.Heard) observe.Finding {
	finding.IsHeard = heard.IsComplete
	finding.Violations = violation.Set(withNewRules(violation.On(finding.Workload.Workload, heard.Violations), finding.Violations))
	if len(heard.Violations) > 0 {
		finding.State = result.Blocked
		finding.Pod = nil
	}
	return finding
}

func addWarnings(report *observe.Report, workload string, heard host.Heard) {
	if len(heard.Texts) > 0 {
		report.Warnings = slices.DeleteFunc(report.Warnings, func(one violation.Violation) bool {
			return one.Source == "" && slices.Contains(heard.Texts, one.Message)
		})
	}
	report.Warnings = append(report.Warnings, violation.On(workload, heard.Warnings)...)
}
