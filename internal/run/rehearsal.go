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

// rehearsalOptions say how a step treats the pods that no controller has made.
type rehearsalOptions struct {
	// wantsReady is set if the step expects Ready. A workload that only had a dry run is then a gap.
	wantsReady bool
	// rehearsesStuck also sends the pods of stuck workloads, for a step that being stuck does not fail.
	rehearsesStuck bool
}

// rehearsal sends as dry runs the pods that no controller has made.
type rehearsal struct {
	*workspace
	guard *guard
}

// rehearse judges an object's pods. One that the server finds malformed gives no finding, and leaves the object a gap.
func (r *rehearsal) rehearse(ctx context.Context, object manifest.Object, pods []*corev1.Pod) ([]observe.Finding, error) {
	findings, err := r.guard.server().Judge(ctx, object, pods)
	r.noteRehearsed(object)
	return slices.DeleteFunc(findings, func(finding observe.Finding) bool {
		if finding.State == result.Stuck {
			r.coverage.Unproved[object.ID()] = "no policy got to see the pod of its template: " + finding.Reason
		}
		return finding.State == result.Stuck
	}), err
}

// rehearseIdle judges the workloads that are dormant, and those from a dump that lack only what was left in their cluster.
func (r *rehearsal) rehearseIdle(ctx context.Context, findings []observe.Finding, options rehearsalOptions) (completed []observe.Finding, _ error) {
	for _, finding := range findings {
		id := finding.Workload.Workload
		object := finding.Maker
		isStuck := finding.State == result.Stuck && object.Body != nil && object.Role() == manifest.Workload && !finding.IsAdded
		if !isStuck || !finding.IsDormant && !options.rehearsesStuck && (!object.Exported || !rehearse.LacksDependency(finding.Reason)) {
			if finding.State == result.Ready {
				delete(r.coverage.Unproved, id)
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
			delete(r.coverage.Unproved, id)
			rehearsed = []observe.Finding{finding}
		} else if options.wantsReady && !r.wasReady(id) {
			r.coverage.Unproved[id] = "it is to be ready, and was only admitted: " + finding.Reason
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
func (r *rehearsal) rehearseTemplates(ctx context.Context, findings []observe.Finding, options rehearsalOptions) ([]observe.Finding, error) {
	for _, finding := range findings {
		if finding.IsAdded {
			r.coverage.Operated[finding.Workload.Workload] = true
			delete(r.coverage.Unproved, finding.Workload.Workload)
		}
	}
	for _, applied := range r.deployment.CurrentAndReplaced() {
		object := applied.Object
		isOperated := r.coverage.Operated[object.ID()]
		if applied.Stored.Body == nil || object.Role() == manifest.Workload || isOperated && !account.IsKnown(object) {
			continue
		}
		// A schema prunes the fields that it lacks, so what was written says more than what is stored.
		pods := account.Described(object).Pods
		if len(pods) == 0 {
			continue
		}
		if options.wantsReady && !isOperated {
			r.coverage.Unproved[object.ID()] = "it is to be ready, and its template was only admitted: no operator made a pod of it"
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
