// Package account decides, for every object of a case, whether it was judged, is inert, or is a gap.
package account

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/run/podtemplate"
)

// Ledger is what a case was given, and what its run has shown. Its maps are by the object's ID.
type Ledger struct {
	// Objects are the case's own. Beside are the policies and webhooks of the run's other cases, which are not in its cluster.
	Objects, Beside []manifest.Object
	// Judged has the objects whose pods met the cluster's admission, or that the server refused.
	Judged map[string]bool
	// Operated has the custom resources for which a real operator has made a workload.
	Operated map[string]bool
	// Enforced has the policies and webhooks that were shown to be in force.
	Enforced map[string]bool
	// Doubts says why an object does not count as judged or enforced, where the run knows.
	Doubts map[string]string
	// Unread are the gaps that no object stands for.
	Unread []result.Gap
	// NamespaceLabels are by the namespace's name.
	NamespaceLabels map[string]labels.Set
}

// NewLedger starts with nothing shown.
func NewLedger(beside []manifest.Object) *Ledger {
	return &Ledger{
		Beside: beside, Judged: map[string]bool{}, Operated: map[string]bool{}, Enforced: map[string]bool{}, Doubts: map[string]string{},
		NamespaceLabels: map[string]labels.Set{},
	}
}

// Gaps returns one for each way in which an object is neither judged nor inert.
func (l *Ledger) Gaps() (gaps []result.Gap) {
	workloads := sync.OnceValue(func() []Workload { return l.Workloads(l.Objects) })
	for i, object := range slices.Concat(l.Objects, l.Beside) {
		gap := result.Gap{Object: object.ID(), Kind: object.GroupKind().String(), File: object.File, Accept: object.ID()}
		var reasons []string
		switch {
		case IsPolicy(object):
			reasons = l.policyGaps(object, i >= len(l.Objects), workloads)
			gap.Accept = object.Body.GetKind() + "/" + cmp.Or(object.Body.GetName(), object.Body.GetGenerateName())
		case object.Role() == manifest.Workload:
			reasons = l.unjudged(object)
		case mayHaveTemplates(object):
			reasons = l.templateGaps(object)
			if object.Role() == manifest.Custom && natureOf(object.GroupKind()) == unknown {
				gap.Accept = gap.Kind
			}
		}
		for _, gap.Reason = range reasons {
			gaps = append(gaps, gap)
		}
	}
	return slices.Concat(gaps, l.replaced(workloads), l.Unread)
}

// replaced has a gap for each object that gave way to another of its name, if it had pods or a say in them.
func (l *Ledger) replaced(workloads func() []Workload) (gaps []result.Gap) {
	for _, object := range l.Objects {
		for _, earlier := range object.Replaces {
			if MayMakePods(earlier) || IsPolicy(earlier) && slices.ContainsFunc(workloads(), func(workload Workload) bool { return l.Applies(earlier, workload) }) {
				gaps = append(gaps, result.Gap{
					Object: earlier.ID(), Kind: earlier.GroupKind().String(), File: earlier.File, Accept: earlier.ID(),
					Reason: fmt.Sprintf("the one at %s was replaced by another of the same name, at %s", earlier.Origin, object.Origin),
				})
			}
		}
	}
	return gaps
}

func (l *Ledger) unjudged(object manifest.Object) []string {
	if doubt := l.Doubts[object.ID()]; doubt != "" || !l.Judged[object.ID()] {
		return []string{cmp.Or(doubt, "it was not deployed, as happens once a hook has failed")}
	}
	return nil
}

// mayHaveTemplates is false of the built-in kinds whose fields leave no room for a pod.
func mayHaveTemplates(object manifest.Object) bool {
	return object.Role() == manifest.Custom && product.EngineOf(object) == nil ||
		slices.Contains([]string{"PodTemplate", "ConfigMap", "Secret"}, object.GroupKind().String())
}

// Described returns what an object that is no workload of Kubernetes says about pods.
func Described(object manifest.Object) podtemplate.Found {
	if !mayHaveTemplates(object) {
		return podtemplate.Found{}
	}
	if kind := object.Body.GetKind(); object.Role() != manifest.Custom && kind != "PodTemplate" {
		return podtemplate.InData(object)
	}
	return podtemplate.Find(object)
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

func (l *Ledger) templateGaps(object manifest.Object) []string {
	found := Described(object)
	switch {
	case !IsKnown(object) && l.Operated[object.ID()]:
		return nil
	case !IsKnown(object) && len(found.Pods) > 0:
		return append(l.unjudged(object), "it has a pod template, and gauntlet does not know what else its operator makes of it")
	case !IsKnown(object):
		return []string{"gauntlet does not know which pods its operator makes, and saw none"}
	}
	reasons := found.Unread
	if len(found.Pods) > 0 {
		reasons = append(reasons, l.unjudged(object)...)
	}
	if natureOf(object.GroupKind()) != templated {
		return reasons
	}
	for _, reference := range found.References {
		if !l.hasTemplate(reference.Name, object) {
			reasons = append(reasons, fmt.Sprintf("%s names the template %q, which is not in the input, or was judged in another namespace", reference.Path, reference.Name))
		}
	}
	if len(found.Pods)+len(found.References)+len(found.Unread) == 0 {
		reasons = append(reasons, "its kind makes pods, and no template was found in it")
	}
	return reasons
}

// hasTemplate reports whether another object has that name, and is of a kind that the first can take its pods from.
func (l *Ledger) hasTemplate(name string, user manifest.Object) bool {
	return slices.ContainsFunc(l.Objects, func(other manifest.Object) bool {
		isUsable := other.GroupKind().Group == user.GroupKind().Group && natureOf(other.GroupKind()) == templated ||
			other.Role() == manifest.Workload && user.Body.GetKind() == "Rollout"
		return isUsable && cmp.Or(other.Namespace(), "default") == cmp.Or(user.Namespace(), "default") && name != "" && other.Body.GetName() == name && other.ID() != user.ID()
	})
}
