// Package remedy has the changes to a security context that the rules of several sources share.
package remedy

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Remedy is a change to a pod's security context, and what the program loses by it.
type Remedy struct {
	Summary, GivesAway string
	Apply              func(Pod)
}

// Pod is one that is being mended for a violation.
type Pod struct {
	*corev1.PodTemplateSpec
	Violation violation.Violation
}

// Context returns the pod's security context, which it adds if there is none.
func (p Pod) Context() *corev1.PodSecurityContext {
	if p.Spec.SecurityContext == nil {
		p.Spec.SecurityContext = &corev1.PodSecurityContext{}
	}
	return p.Spec.SecurityContext
}

// Contexts returns those of the containers that the violation names, or else of all.
func (p Pod) Contexts() (found []*corev1.SecurityContext) {
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			if names := p.Violation.Containers; len(names) == 0 || slices.Contains(names, containers[i].Name) {
				containers[i].SecurityContext = cmp.Or(containers[i].SecurityContext, &corev1.SecurityContext{})
				found = append(found, containers[i].SecurityContext)
			}
		}
	}
	return found
}

// InContainers makes a change to the containers that the violation names, or else to all.
func InContainers(change func(*corev1.SecurityContext)) func(Pod) {
	return func(p Pod) {
		for _, context := range p.Contexts() {
			change(context)
		}
	}
}

// isNamed reports whether the message has a value, in quotes or in a list.
func (p Pod) isNamed(value string) bool {
	return slices.Contains(strings.FieldsFunc(p.Violation.Message, func(char rune) bool { return strings.ContainsRune(`", ()`, char) }), value)
}
