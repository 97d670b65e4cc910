package psa

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func privileged() Rule {
	return Rule{
		ID:      "privileged",
		Reasons: []string{"privileged"},
		Phrases: []string{"securityContext.privileged=true"},
		Meaning: "allows no privileged container",
		Provoke: func(p Provocation) {
			p.Change(p.Violation.Containers, func(c *corev1.SecurityContext) { c.Privileged = new(true) })
		},
		Remedy: remedy.StopBeingPrivileged(),
	}
}
