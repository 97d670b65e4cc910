package fix

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	crash "github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/selinux"
)

// mend returns the change that takes care of the violations which have a remedy, or none if that changes nothing.
func (w workload) mend(violations []violation.Violation) ([]result.Change, error) {
	mended := w.template.DeepCopy()
	var summaries, losses []string
	for _, one := range violations {
		before := mended.DeepCopy()
		change := remedyFor(one, &mended.Spec)
		if change.Apply == nil {
			continue
		}
		change.Apply(remedy.Pod{PodTemplateSpec: mended, Violation: one})
		dropEmptyContexts(mended, w.template)
		if !equality.Semantic.DeepEqual(before, mended) && !slices.Contains(summaries, change.Summary) {
			summaries = append(summaries, change.Summary)
			losses = append(losses, change.GivesAway)
		}
	}
	if len(summaries) == 0 {
		return nil, nil
	}
	patch, err := w.patchTo(*mended)
	return []result.Change{{
		Kind: result.SecurityContext, Object: w.id, Patch: patch, Summary: strings.Join(summaries, "; "),
		GivesAway: "Nothing of the cluster's, but " + strings.Join(losses, "; ") + ".",
	}}, err
}

// remedyFor also knows the remedies for a program that has started, which depend on what its message says that it tried.
func remedyFor(one violation.Violation, pod *corev1.PodSpec) remedy.Remedy {
	switch one.Source {
	case violation.Runtime:
		return crash.RemedyFor(one, pod)
	case violation.SELinux:
		return selinux.RemedyFor(one)
	default:
		found, _ := rules.RemedyFor(one)
		return found
	}
}

// dropEmptyContexts removes the security contexts that a remedy added and left empty.
func dropEmptyContexts(mended *corev1.PodTemplateSpec, original corev1.PodTemplateSpec) {
	if original.Spec.SecurityContext == nil && equality.Semantic.DeepEqual(mended.Spec.SecurityContext, &corev1.PodSecurityContext{}) {
		mended.Spec.SecurityContext = nil
	}
	for _, pair := range [][2][]corev1.Container{{mended.Spec.InitContainers, original.Spec.InitContainers}, {mended.Spec.Containers, original.Spec.Containers}} {
		for i, container := range pair[0] {
			if pair[1][i].SecurityContext == nil && equality.Semantic.DeepEqual(container.SecurityContext, &corev1.SecurityContext{}) {
				pair[0][i].SecurityContext = nil
			}
		}
	}
}

// patchTo returns a strategic merge patch from the workload's pod to the mended one. If it changes a container, it names all containers
// of that list in order, because Kustomize moves the ones that a patch names to the front.
func (w workload) patchTo(mended corev1.PodTemplateSpec) (json.RawMessage, error) {
	before, beforeErr := runtime.DefaultUnstructuredConverter.ToUnstructured(&w.template)
	after, afterErr := runtime.DefaultUnstructuredConverter.ToUnstructured(&mended)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	difference, err := strategicpatch.CreateTwoWayMergeMapPatch(before, after, corev1.PodTemplateSpec{})
	if err != nil {
		return nil, err
	}
	spec, _ := difference["spec"].(map[string]any)
	delete(spec, "$setElementOrder/volumes")
	for _, list := range []string{"initContainers", "containers"} {
		order, _ := spec["$setElementOrder/"+list].([]any)
		changed, _ := spec[list].([]any)
		for _, one := range changed {
			delete(one.(map[string]any), "$setElementOrder/volumeMounts")
			name := map[string]any{"name": one.(map[string]any)["name"]}
			order[slices.IndexFunc(order, func(other any) bool { return reflect.DeepEqual(other, name) })] = one
		}
		delete(spec, "$setElementOrder/"+list)
		if len(changed) > 0 {
			spec[list] = order
		}
	}
	patch := map[string]any(difference)
	for _, key := range slices.Backward(w.object.TemplatePath()) {
		patch = map[string]any{key: patch}
	}
	return json.Marshal(patch)
}
