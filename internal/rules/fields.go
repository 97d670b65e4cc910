package rules

import (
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
	return change.ChangesTo(template, v)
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
