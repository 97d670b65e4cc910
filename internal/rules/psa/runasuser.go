package psa

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func runAsUser() Rule {
	return Rule{
		ID:           "runAsUser",
		IsRestricted: true,
		Reasons:      []string{"runAsUser=0"},
		Phrases:      []string{"runAsUser=0"},
		Meaning:      "allows no pod or container to set runAsUser to 0",
		Provoke: func(p Provocation) {
			p.set(func(c *corev1.PodSecurityContext) { c.RunAsUser = new(int64(0)) }, func(c *corev1.SecurityContext) { c.RunAsUser = new(int64(0)) })
		},
		Remedy: remedy.RunAsNonRootUser(),
	}
}
