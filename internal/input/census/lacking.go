package census

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// IsEmpty reports whether the input has no workload, pod or namespace at all.
func (c *Census) IsEmpty() bool {
	return !slices.ContainsFunc(append(workloadKinds(), namespaceKind()), func(kind schema.GroupKind) bool { return c.present[kind] })
}

func (c *Census) kindGap(kind schema.GroupKind, reason string) result.Gap {
	return result.Gap{Object: "every " + kind.Kind, Kind: kind.String(), File: c.Name, Reason: reason, Accept: kind.Kind}
}

// addWhatTheDumpLacks makes a gap of each kind that was left out. A List does not say which kinds were asked for, so there a kind with
// no object is a gap only if something else shows that the cluster has one.
func (c *Census) addWhatTheDumpLacks(found *Cluster, target profile.Profile) {
	var unseen []string
	for _, kind := range workloadKinds() {
		switch {
		case c.present[kind]:
		case c.hasTypedLists, c.isKnownToExist(kind):
			found.Gaps = append(found.Gaps, c.kindGap(kind, "the dump has none; add them with kubectl get "+resourceOf(kind)+" -A -o json or, if that finds none, accept the gap"))
		default:
			unseen = append(unseen, kind.Kind)
		}
	}
	note := func(object, reason string) {
		found.NotChecked = append(found.NotChecked, result.NotChecked{Object: object, Reason: reason})
	}
	if len(unseen) > 0 {
		note("the kinds "+strings.Join(unseen, ", "), "the dump has none, and does not say whether they were asked for")
	}
	// Under the strictest default, a label can only let more through.
	isStrictest := target.PodSecurity != nil && target.PodSecurity.Enforce.Level == admission.LevelRestricted && !c.ForPolicies && !target.DependsOnGrants()
	switch lacksSome := slices.ContainsFunc(found.Pods, func(pod Pod) bool { return c.namespaces[pod.Namespace].Body == nil }); {
	case lacksSome && isStrictest:
		note("the labels of namespaces", "the dump lacks some Namespaces, which were judged as if they had no label")
	case lacksSome:
		found.Gaps = append(found.Gaps, c.kindGap(namespaceKind(), "the dump lacks some, and their labels decide what is refused; add them with kubectl get namespaces -o json"))
	}
	if c.seemsToLackNamespaces(found.Pods) {
		found.Gaps = append(found.Gaps, result.Gap{
			Object: "the other namespaces", Kind: namespaceKind().String(), File: c.Name, Accept: namespaceKind().Kind,
			Reason: "the dump names them, and has no workload in any; make it with -A, or name the namespace with -n",
		})
	}
	if target.DependsOnGrants() && len(c.grants) == 0 {
		note("grants", "the dump has no roles or bindings, so each account may use only what everyone may")
	}
}

// seemsToLackNamespaces recognises a dump that was made without -A: it lists all Namespaces, and the workloads of only one.
// A cluster with nodes has pods in kube-system, which cluster-info dump always adds. One without nodes may have little else.
func (c *Census) seemsToLackNamespaces(pods []Pod) bool {
	const manyEmpty = 3
	used := map[string]bool{}
	for _, pod := range pods {
		used[pod.Namespace] = true
	}
	hasNodesAndNoSystem := c.Version != (release.Version{}) && !used[metav1.NamespaceSystem]
	if c.hasTypedLists {
		delete(used, metav1.NamespaceSystem)
	}
	empty := 0
	for name := range c.namespaces {
		if !used[name] && name != metav1.NamespaceDefault && !strings.HasPrefix(name, "kube-") {
			empty++
		}
	}
	hasAllNames := c.namespaces[metav1.NamespaceSystem].Body != nil && len(c.Namespaces) == 0
	return hasAllNames && len(used) <= 1 && (hasNodesAndNoSystem || empty >= manyEmpty)
}

// isKnownToExist reports whether an object of the dump shows that the cluster has one of a kind.
func (c *Census) isKnownToExist(kind schema.GroupKind) bool {
	for _, one := range c.owners {
		if one.parent.GroupKind == kind || kind.Kind == "Pod" && one.hasPods {
			return true
		}
	}
	for _, one := range c.samples {
		if one.parent.GroupKind == kind {
			return true
		}
	}
	return false
}
