package rules

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// FieldsOf returns the fields of a pod that a violation is about, each with the value that would end it.
func FieldsOf(v violation.Violation, template corev1.PodTemplateSpec) []fieldpath.Change {
	change, isKnown := RemedyFor(v)
	switch {
	case isKnown:
	case v.Source == violation.PSA:
		change.Apply = psa.Lookup(v.Rule).Offending
	case v.Source == violation.SCC, v.Source == violation.PSP:
		change.Apply = fielderror.Lookup(v).Offending
	}
	if change.Apply == nil {
		return nil
	}
	return change.ChangesTo(withDefaultHostPorts(template), v)
}

// withDefaultHostPorts does what the API server does to a pod on the node's network: each of its ports becomes one of the node's.
func withDefaultHostPorts(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template = *template.DeepCopy()
	for _, container := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		for i := 0; template.Spec.HostNetwork && i < len(container.Ports); i++ {
			container.Ports[i].HostPort = container.Ports[i].ContainerPort
		}
	}
	return template
}

// Hardening is all that a pod can do for itself in its security contexts. It is worth trying against a policy whose demands are not known.
func Hardening() remedy.Remedy {
	return remedy.Remedy{Apply: func(pod remedy.Pod) {
		pod.Violation = violation.Violation{Source: violation.PSA}
		for _, rule := range psa.Rules() {
			if rule.Remedy.Apply != nil {
				rule.Remedy.Apply(pod)
			}
		}
		remedy.ReadOnlyRoot().Apply(pod)
	}}
}
