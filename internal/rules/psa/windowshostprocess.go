package psa

import corev1 "k8s.io/api/core/v1"

func windowsHostProcess() Rule {
	return Rule{
		ID:      "windowsHostProcess",
		Reasons: []string{"hostProcess"},
		Phrases: []string{"securityContext.windowsOptions.hostProcess=true"},
		Meaning: "allows no container to run as a process of a Windows host",
		Provoke: func(p Provocation) {
			options := &corev1.WindowsSecurityContextOptions{HostProcess: new(true)}
			p.set(func(c *corev1.PodSecurityContext) { c.WindowsOptions = options }, func(c *corev1.SecurityContext) { c.WindowsOptions = options })
		},
	}
}
