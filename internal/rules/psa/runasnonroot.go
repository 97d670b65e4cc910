package psa

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func runAsNonRoot() Rule {
	return Rule{
		ID:           "runAsNonRoot",
		IsRestricted: true,
		Reasons:      []string{"runAsNonRoot != true"},
		Demand:       "must set securityContext.runAsNonRoot=true",
		Phrases:      []string{"securityContext.runAsNonRoot=false"},
		Meaning:      "requires runAsNonRoot to be true, for the pod or for every container",
		Provoke: func(p Provocation) {
			if p.isExplicit() {
				p.set(func(c *corev1.PodSecurityContext) { c.RunAsNonRoot = new(false) }, func(c *corev1.SecurityContext) { c.RunAsNonRoot = new(false) })
			}
		},
		Satisfy: func(p Provocation) {
			p.require(
				func(c *corev1.PodSecurityContext) { c.RunAsNonRoot = cmp.Or(c.RunAsNonRoot, new(true)) },
				func(c *corev1.SecurityContext) { c.RunAsNonRoot = new(true) })
		},
		Remedy: remedy.Remedy{Summary: "set runAsNonRoot", GivesAway: "the kubelet will refuse an image whose USER is root or a name", Apply: setRunAsNonRoot},
	}
}

func setRunAsNonRoot(p remedy.Pod) {
	p.Context().RunAsNonRoot = new(true)
	for _, c := range p.Contexts() {
		if c.RunAsNonRoot != nil {
			c.RunAsNonRoot = new(true)
		}
	}
}
