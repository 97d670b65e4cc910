package psa

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func allowPrivilegeEscalation() Rule {
	return Rule{
		ID:           "allowPrivilegeEscalation",
		IsRestricted: true,
		Reasons:      []string{"allowPrivilegeEscalation != false"},
		Demand:       "must set securityContext.allowPrivilegeEscalation=false",
		Meaning:      "requires every container to set allowPrivilegeEscalation to false",
		Satisfy: func(p Provocation) {
			p.require(nil, func(c *corev1.SecurityContext) {
				// The API server refuses a privileged container that forbids escalation.
				if c.Privileged == nil {
					c.AllowPrivilegeEscalation = new(false)
				}
			})
		},
		Remedy: remedy.ForbidEscalation(),
	}
}
