package psa

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

func hostProbes() Rule {
	return Rule{
		ID:        "hostProbesAndHostLifecycle",
		Reasons:   []string{"probe or lifecycle host"},
		Phrases:   []string{" uses probe or lifecycle host ", " uses probe or lifecycle hosts ", " use probe or lifecycle host ", " use probe or lifecycle hosts "},
		Meaning:   "allows no probe or lifecycle hook to name a host",
		Offending: remedy.WithoutProbeHosts,
		Provoke: func(p Provocation) {
			host := specimen.OrElse(p.valuesAfter(" lifecycle host"), "localhost")[0]
			named, _ := p.Containers(p.Violation.Containers)
			for _, container := range named {
				address := &corev1.TCPSocketAction{Host: host, Port: intstr.FromInt32(specimen.DefaultHostPort)}
				container.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: address}}
			}
		},
	}
}
