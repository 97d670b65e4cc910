// Package account decides, for every object of a case, whether it was judged, is inert, or is a gap.
package account

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// Coverage records a case's objects, and which of them the run has judged or enforced. Its maps are keyed by the object's ID.
type Coverage struct {
	// Objects are the case's own. Undeployed are the policies and webhooks of the run's other cases, which this cluster lacks.
	Objects, Undeployed []manifest.Object
	// Judged has the objects whose pods met the cluster's admission, or that the server refused.
	Judged map[string]bool
	// Operated has the custom resources for which a real operator has made a workload.
	Operated map[string]bool
	// Enforced has the policies and webhooks that were shown to be in force.
	Enforced map[string]bool
	// Unproved says why an object does not count as judged or enforced, where the run knows.
	Unproved map[string]string
	// OtherGaps are not about one object, such as a chart that does not render for an upgrade.
	OtherGaps []result.Gap
	// NamespaceLabels are by the namespace's name.
	NamespaceLabels map[string]labels.Set
}

// NewCoverage returns a Coverage in which nothing has been judged.
func NewCoverage(undeployed []manifest.Object) *Coverage {
	return &Coverage{
		Undeployed: undeployed, Judged: map[string]bool{}, Operated: map[string]bool{}, Enforced: map[string]bool{}, Unproved: map[string]string{},
		NamespaceLabels: map[string]labels.Set{},
	}
}

// Gaps returns a gap for each reason why an object is neither judged nor inert.
func (c *Coverage) Gaps() (gaps []result.Gap) {
	workloads := sync.OnceValue(func() []Workload { return c.Workloads(c.Objects) })
	for i, object := range slices.Concat(c.Objects, c.Undeployed) {
		gap := result.Gap{Object: object.ID(), Kind: object.GroupKind().String(), File: object.File, Accept: object.ID()}
		var reasons []string
		switch {
		case IsPolicy(object):
			reasons = c.policyGaps(object, i >= len(c.Objects), workloads)
			gap.Accept = object.Body.GetKind() + "/" + cmp.Or(object.Body.GetName(), object.Body.GetGenerateName())
		case object.Role() == manifest.Workload:
			reasons = c.unjudged(object)
		case mayHaveTemplates(object):
			reasons = c.templateGaps(object)
			if object.Role() == manifest.Custom && natureOf(object.GroupKind()) == unknown {
				gap.Accept = gap.Kind
			}
		}
		for _, gap.Reason = range reasons {
			gaps = append(gaps, gap)
		}
	}
	return slices.Concat(gaps, c.replaced(workloads), c.OtherGaps)
}

// replaced returns a gap for each object that a later one of the same name replaced, if it had pods or applied to any.
func (c *Coverage) replaced(workloads func() []Workload) (gaps []result.Gap) {
	for _, object := range c.Objects {
		for _, earlier := range object.Replaces {
			if MayMakePods(earlier) || IsPolicy(earlier) && slices.ContainsFunc(workloads(), func(workload Workload) bool { return c.Applies(earlier, workload) }) {
				gaps = append(gaps, result.Gap{
					Object: earlier.ID(), Kind: earlier.GroupKind().String(), File: earlier.File, Accept: earlier.ID(),
					Reason: fmt.Sprintf("the one at %s was replaced by another of the same name, at %s", earlier.Origin, object.Origin),
				})
			}
		}
	}
	return gaps
}

func (c *Coverage) unjudged(object manifest.Object) []string {
	if reason := c.Unproved[object.ID()]; reason != "" || !c.Judged[object.ID()] {
		return []string{cmp.Or(reason, "it was not deployed, as happens once a hook has failed")}
	}
	return nil
}

// mayHaveTemplates is false for the built-in kinds whose fields cannot hold a pod template.
func mayHaveTemplates(object manifest.Object) bool {
	return object.Role() == manifest.Custom && product.EngineOf(object) == nil ||
		slices.Contains([]string{"PodTemplate", "ConfigMap", "Secret"}, object.GroupKind().String())
}

// Described returns the pods that an object describes, if it is not one of Kubernetes' own workloads.
func Described(object manifest.Object) podtemplate.Found {
	if !mayHaveTemplates(object) {
		return podtemplate.Found{}
	}
	if kind := object.Body.GetKind(); object.Role() != manifest.Custom && kind != "PodTemplate" {
		return podtemplate.InData(object)
	}
	return podtemplate.Find(object)
}

// PodsOf returns a workload's own pod, or those that any other object describes.
func PodsOf(object manifest.Object) []*corev1.Pod {
	if object.Role() == manifest.Workload {
		return podtemplate.Of(object).Pods
	}
	return Described(object).Pods
}

// IsKnown reports whether gauntlet knows which pods an object's kind makes.
func IsKnown(object manifest.Object) bool {
	return object.Role() != manifest.Custom || natureOf(object.GroupKind()) != unknown || product.EngineOf(object) != nil
}

// MayMakePods reports whether an object is neither inert nor a policy.
func MayMakePods(object manifest.Object) bool {
	found := Described(object)
	return object.Role() == manifest.Workload || !IsKnown(object) || natureOf(object.GroupKind()) == templated || len(found.Pods)+len(found.Unread) > 0
}

func (c *Coverage) templateGaps(object manifest.Object) []string {
	found := Described(object)
	switch {
	case !IsKnown(object) && c.Operated[object.ID()]:
		return nil
	case !IsKnown(object) && len(found.Pods) > 0:
		return append(c.unjudged(object), "it has a pod template, and gauntlet does not know what else its operator makes of it")
	case !IsKnown(object):
		return []string{"gauntlet does not know which pods its operator makes, and saw none"}
	}
	reasons := found.Unread
	if len(found.Pods) > 0 {
		reasons = append(reasons, c.unjudged(object)...)
	}
	if natureOf(object.GroupKind()) != templated {
		return reasons
	}
	for _, reference := range found.References {
		if !c.hasTemplate(reference.Name, object) {
			reasons = append(reasons, fmt.Sprintf("%s names the template %q, which is not in the input, or was judged in another namespace", reference.Path, reference.Name))
		}
	}
	if len(found.Pods)+len(found.References)+len(found.Unread) == 0 {
		reasons = append(reasons, "its kind makes pods, and no template was found in it")
	}
	return reasons
}

// hasTemplate reports whether another object has that name, and is of a kind that the first can take its pods from.
func (c *Coverage) hasTemplate(name string, user manifest.Object) bool {
	return slices.ContainsFunc(c.Objects, func(other manifest.Object) bool {
		isUsable := other.GroupKind().Group == user.GroupKind().Group && natureOf(other.GroupKind()) == templated ||
			other.Role() == manifest.Workload && user.Body.GetKind() == "Rollout"
		return isUsable && cmp.Or(other.Namespace(), "default") == cmp.Or(user.Namespace(), "default") && name != "" && other.Body.GetName() == name && other.ID() != user.ID()
	})
}
