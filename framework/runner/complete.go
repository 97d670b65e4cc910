package runner

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
	"github.com/gauntlet-e2e/gauntlet/internal/run/rehearse"
)

// completion says what a step wants of the pods that no controller has made.
type completion struct {
	// wantsReady makes a gap of a workload whose pods could only be rehearsed.
	wantsReady bool
	// rehearsesStuck is for a step that no stuck workload fails.
	rehearsesStuck bool
}

// complete adds to what the controllers did all that they cannot show, and enters the outcome in the books.
func (r *caseRun) complete(ctx context.Context, report observe.Report, wanted completion) (_ observe.Report, err error) {
	bound := r.options.Timeouts.Apply*time.Duration(1+len(report.Findings)/objectsPerBound) + r.options.Timeouts.Settle
	ctx, cancel := timeout.Within(ctx, bound, "judging the pods that no controller made")
	defer cancel()
	r.noteNamespaces()
	for _, stage := range []func(context.Context, []observe.Finding, completion) ([]observe.Finding, error){
		r.rehearseIdle, r.rehearseTemplates, r.rehearseLater, r.hearWebhooks,
	} {
		if report.Findings, err = stage(ctx, report.Findings, wanted); err != nil {
			return report, err
		}
	}
	if err := r.hearPolicies(ctx, &report); err != nil {
		return report, err
	}
	if r.NearestSCC {
		err = r.stage().NarrowToNearestSCC(ctx, report.Findings)
	}
	for _, finding := range report.Findings {
		r.books.Judged[finding.Workload.Workload] = true
	}
	return report, err
}

func (r *caseRun) stage() rehearse.Stage {
	return rehearse.Stage{Client: r.Client, AwaitPolicies: r.awaitPolicies}
}

func (r *caseRun) noteNamespaces() {
	for _, applied := range r.deployment.Current() {
		if applied.Stored.Body != nil && applied.Object.Role() == manifest.Namespace {
			r.books.NamespaceLabels[applied.Object.Namespace()] = applied.Stored.Body.GetLabels()
		}
	}
}

// rehearse judges an object's pods. One that the server finds malformed gives no finding, and leaves the object a gap.
func (r *caseRun) rehearse(ctx context.Context, object manifest.Object, pods []*corev1.Pod) ([]observe.Finding, error) {
	findings, err := r.stage().Judge(ctx, object, pods)
	r.noteModelOf(object)
	return slices.DeleteFunc(findings, func(finding observe.Finding) bool {
		if finding.State == result.Stuck {
			r.books.Doubts[object.ID()] = "no policy got to see the pod of its template: " + finding.Reason
		}
		return finding.State == result.Stuck
	}), err
}

// noteModelOf says that gauntlet has made an object's pod in the place of its controller.
func (r *caseRun) noteModelOf(object manifest.Object) {
	if object.GroupKind().String() != "Pod" {
		r.result.Modelled = sorted.Set(r.result.Modelled, []string{"template:" + object.Body.GetKind()})
	}
}

// rehearseIdle judges the workloads that are dormant, and those from a dump that lack only what was left in their cluster.
func (r *caseRun) rehearseIdle(ctx context.Context, findings []observe.Finding, wanted completion) (completed []observe.Finding, _ error) {
	for _, finding := range findings {
		id, object := finding.Workload.Workload, finding.Maker
		isStuck := finding.State == result.Stuck && object.Body != nil && object.Role() == manifest.Workload && !finding.IsAdded
		if !isStuck || !finding.IsDormant && !wanted.rehearsesStuck && (!object.Exported || !rehearse.Lacks(finding.Reason)) {
			if finding.State == result.Ready {
				delete(r.books.Doubts, id)
			}
			completed = append(completed, finding)
			continue
		}
		rehearsed, err := r.rehearse(ctx, object, podtemplate.Of(object).Pods)
		if err != nil {
			return nil, err
		}
		for i := range rehearsed {
			rehearsed[i].IsUntouched = finding.IsUntouched
			rehearsed[i].Reason = finding.Reason + "; its template was judged"
		}
		if len(rehearsed) == 0 {
			delete(r.books.Doubts, id)
			rehearsed = []observe.Finding{finding}
		} else if wanted.wantsReady && !r.wasReady(id) {
			r.books.Doubts[id] = "it is to be ready, and was only admitted: " + finding.Reason
		}
		completed = append(completed, rehearsed...)
	}
	return completed, nil
}

func (r *caseRun) wasReady(id string) bool {
	return slices.ContainsFunc(r.result.Steps, func(step result.Step) bool {
		return slices.ContainsFunc(step.Workloads, func(workload result.Workload) bool { return workload.Workload == id && workload.State == result.Ready })
	})
}

// rehearseTemplates judges the pods that objects of other kinds describe. For a kind that gauntlet does not know, its operator's own
// pods count instead, where there are any.
func (r *caseRun) rehearseTemplates(ctx context.Context, findings []observe.Finding, wanted completion) ([]observe.Finding, error) {
	for _, finding := range findings {
		if finding.IsAdded {
			r.books.Operated[finding.Workload.Workload] = true
			delete(r.books.Doubts, finding.Workload.Workload)
		}
	}
	for _, applied := range r.deployment.CurrentAndReplaced() {
		object := applied.Object
		isOperated := r.books.Operated[object.ID()]
		if applied.Stored.Body == nil || object.Role() == manifest.Workload || isOperated && !account.IsKnown(object) {
			continue
		}
		// A schema prunes the fields that it lacks, so what was written says more than what is stored.
		pods := account.Described(object).Pods
		if len(pods) == 0 {
			continue
		}
		if wanted.wantsReady && !isOperated {
			r.books.Doubts[object.ID()] = "it is to be ready, and its template was only admitted: no operator made a pod of it"
		}
		rehearsed, err := r.rehearse(ctx, object, pods)
		if err != nil {
			return nil, err
		}
		for i := range rehearsed {
			rehearsed[i].IsUntouched = applied.IsUntouched
		}
		findings = append(findings, rehearsed...)
	}
	return findings, nil
}

// gaps closes the books.
func (r *caseRun) gaps() []result.Gap {
	for _, applied := range r.deployment.Applied() {
		// A step's patch makes another object of one that the case has, or of one that was there.
		if applied.IsPatched() && applied.Object.Role() != manifest.Workload && !account.IsPolicy(applied.Object) {
			if found := account.Described(applied.Object); len(found.Pods)+len(found.Unread) > 0 {
				r.books.Objects = append(r.books.Objects, applied.Object)
			}
		}
	}
	// The server's refusal of an object has failed the step that sent it, or was expected.
	refused := map[string]bool{}
	for _, applied := range r.deployment.Applied() {
		id := applied.Object.ID()
		if isRefused, isKnown := refused[id]; isRefused || !isKnown {
			refused[id] = applied.Refusal != ""
		}
	}
	return slices.DeleteFunc(r.books.Gaps(), func(gap result.Gap) bool { return refused[gap.Object] })
}
