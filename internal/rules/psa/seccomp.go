package psa

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func baselineSeccomp() Rule {
	return Rule{
		ID:      "seccompProfile_baseline",
		Reasons: []string{"seccompProfile"},
		Phrases: []string{"securityContext.seccompProfile.type to ", "container.seccomp.security.alpha.kubernetes.io/"},
		Meaning: "allows no seccomp profile of the type Unconfined",
		Provoke: unconfine,
		Remedy:  useRuntimeDefault(false),
	}
}

func restrictedSeccomp() Rule {
	return Rule{
		ID:           "seccompProfile_restricted",
		IsRestricted: true,
		Reasons:      []string{"seccompProfile"},
		Since:        19,
		Demand:       `must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"`,
		Meaning:      "requires the seccomp profile RuntimeDefault or Localhost, for the pod or for every container",
		Provoke: func(p Provocation) {
			p.overrides(baselineSeccomp().ID)
			if p.isExplicit() {
				unconfine(p)
			}
		},
		Satisfy: func(p Provocation) {
			p.require(
				func(c *corev1.PodSecurityContext) { c.SeccompProfile = cmp.Or(c.SeccompProfile, runtimeDefault()) },
				func(c *corev1.SecurityContext) { c.SeccompProfile = runtimeDefault() })
		},
		Remedy: useRuntimeDefault(true),
	}
}

func runtimeDefault() *corev1.SeccompProfile {
	return &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
}

func unconfine(p Provocation) {
	unconfined := &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeUnconfined}
	p.set(func(c *corev1.PodSecurityContext) { c.SeccompProfile = unconfined }, func(c *corev1.SecurityContext) { c.SeccompProfile = unconfined })
}

func useRuntimeDefault(isRequired bool) remedy.Remedy {
	return remedy.Remedy{
		Summary:   "use the seccomp profile RuntimeDefault",
		GivesAway: "system calls such as mount and unshare fail",
		Apply: func(p remedy.Pod) {
			if own := p.Context().SeccompProfile; isUnconfined(own) || own == nil && isRequired {
				p.Context().SeccompProfile = runtimeDefault()
			}
			for _, c := range p.Contexts() {
				if isUnconfined(c.SeccompProfile) {
					c.SeccompProfile = runtimeDefault()
				}
			}
			// An annotation must agree with its field.
			maps.DeleteFunc(p.Annotations, func(key, value string) bool {
				return strings.Contains(key, "seccomp.security.") && value == "unconfined"
			})
		},
	}
}

func isUnconfined(profile *corev1.SeccompProfile) bool {
	return profile != nil && profile.Type == corev1.SeccompProfileTypeUnconfined
}
