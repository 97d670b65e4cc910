package run

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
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

// rehearsal sends as dry runs the pods that no controller has made.
type rehearsal struct {
	*workspace
	guard *guard
}

// rehearse judges an object's pods. One that the server finds malformed gives no finding, and leaves the object a gap.
func (r *rehearsal) rehearse(ctx context.Context, object manifest.Object, pods []*corev1.Pod) ([]observe.Finding, error) {
	findings, err := r.guard.stage().Judge(ctx, object, pods)
	r.noteModelOf(object)
	return slices.DeleteFunc(findings, func(finding observe.Finding) bool {
		if finding.State == result.Stuck {
			r.books.Doubts[object.ID()] = "no policy got to see the pod of its template: " + finding.Reason
		}
		return finding.State == result.Stuck
	}), err
}

// rehearseIdle judges the workloads that are dormant, and those from a dump that lack only what was left in their cluster.
func (r *rehearsal) rehearseIdle(ctx context.Context, findings []observe.Finding, wanted completion) (completed []observe.Finding, _ error) {
	for _, finding := range findings {
		id := finding.Workload.Workload
		object := finding.Maker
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

func (r *rehearsal) wasReady(id string) bool {
	return slices.ContainsFunc(r.journal.result.Steps, func(step result.Step) bool {
		return slices.ContainsFunc(step.Workloads, func(workload result.Workload) bool { return workload.Workload == id && workload.State == result.Ready })
	})
}

// rehearseTemplates judges the pods that objects of other kinds describe. For a kind that gauntlet does not know, its operator's own
// pods count instead, where there are any.
func (r *rehearsal) rehearseTemplates(ctx context.Context, findings []observe.Finding, wanted completion) ([]observe.Finding, error) {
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
