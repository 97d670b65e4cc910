package psa

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func baselineProcMount() Rule {
	return Rule{
		ID:      "procMount",
		Reasons: []string{"procMount"},
		Phrases: []string{"securityContext.procMount to "},
		Meaning: "allows no container to unmask /proc",
		Provoke: func(p Provocation) {
			p.Change(p.Violation.Containers, func(c *corev1.SecurityContext) { c.ProcMount = new(corev1.UnmaskedProcMount) })
		},
		Remedy: remedy.Remedy{
			Summary:   "leave /proc masked",
			GivesAway: "containers cannot be nested",
			Apply:     remedy.InContainers(func(c *corev1.SecurityContext) { c.ProcMount = nil }),
		},
	}
}

func restrictedProcMount() Rule {
	rule := baselineProcMount()
	rule.ID = "procMount_restricted"
	rule.IsRestricted = true
	rule.Since = 35
	rule.Meaning = "allows no container to unmask /proc, even in a user namespace"
	return rule
}

// allowProcMount makes the server accept the field procMount, which needs a feature gate up to 1.32 and a user namespace from 1.30.
// It must run last, because a pod that shares a namespace of the host cannot have a user namespace.
func (p Provocation) allowProcMount() {
	isRestricted := p.breaks(restrictedProcMount().ID)
	if !isRestricted && !p.breaks(baselineProcMount().ID) {
		return
	}
	if isRestricted && p.server.Kubernetes > "1.23" {
		p.server.Kubernetes = "1.35"
	}
	if p.Spec.HostNetwork || p.Spec.HostPID || p.Spec.HostIPC {
		p.server.Kubernetes = min(p.server.Kubernetes, "1.25")
	}
	if p.server.Kubernetes < "1.33" {
		p.server.Gate = "ProcMountType"
	} else {
		p.Spec.HostUsers = new(false)
	}
}
