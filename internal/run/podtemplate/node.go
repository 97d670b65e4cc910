package podtemplate

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// NodeFor builds a node from each term of the pod's affinity in turn, until the scheduler's own test accepts one.
func NodeFor(spec corev1.PodSpec, name string) (*corev1.Node, bool) {
	terms := []corev1.NodeSelectorTerm{{}}
	if affinity := spec.Affinity; affinity != nil && affinity.NodeAffinity != nil {
		if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			terms = required.NodeSelectorTerms
		}
	}
	wanted := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: spec})
	for _, term := range terms {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name:   cmp.Or(spec.NodeName, namedIn(term), name),
			Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH},
		}}
		for _, requirement := range term.MatchExpressions {
			satisfy(node.Labels, requirement, term)
		}
		maps.Copy(node.Labels, spec.NodeSelector)
		if matches, err := wanted.Match(node); err == nil && matches {
			return node, true
		}
	}
	return nil, false
}

func namedIn(term corev1.NodeSelectorTerm) string {
	for _, field := range term.MatchFields {
		if field.Operator == corev1.NodeSelectorOpIn && len(field.Values) > 0 {
			return field.Values[0]
		}
	}
	return ""
}

// satisfy sets or removes the label of one requirement, with a value that the whole term accepts if there is one.
func satisfy(labels map[string]string, requirement corev1.NodeSelectorRequirement, term corev1.NodeSelectorTerm) {
	sameKey := slices.DeleteFunc(slices.Clone(term.MatchExpressions), func(other corev1.NodeSelectorRequirement) bool {
		return other.Key != requirement.Key
	})
	selector := nodeaffinity.NewLazyErrorNodeSelector(&corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: sameKey}},
	})
	isMet := func() bool {
		matches, _ := selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}})
		return matches
	}
	candidates := append(slices.Clone(requirement.Values), "true")
	if len(requirement.Values) == 1 {
		if bound, err := strconv.Atoi(requirement.Values[0]); err == nil {
			candidates = append(candidates, strconv.Itoa(bound+1), strconv.Itoa(bound-1))
		}
	}
	for _, candidate := range candidates {
		if isMet() {
			return
		}
		labels[requirement.Key] = candidate
	}
	if !isMet() {
		delete(labels, requirement.Key)
	}
}

func fitsSomeNode(workload manifest.Object) bool {
	template, _ := workload.Template() // one that cannot be read has no terms
	_, isFound := NodeFor(template.Spec, "node")
	return isFound
}
