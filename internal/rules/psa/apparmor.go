package psa

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func appArmorProfile() Rule {
	return Rule{
		ID:      "appArmorProfile",
		Reasons: []string{"forbidden AppArmor profile", "forbidden AppArmor profiles"},
		Phrases: []string{"AppArmor profile type to ", "container.apparmor.security.beta.kubernetes.io/"},
		Meaning: "allows only the runtime's AppArmor profile or one of the host's, and not Unconfined",
		Provoke: func(p Provocation) {
			unconfined := &corev1.AppArmorProfile{Type: corev1.AppArmorProfileTypeUnconfined}
			p.set(func(c *corev1.PodSecurityContext) { c.AppArmorProfile = unconfined }, func(c *corev1.SecurityContext) { c.AppArmorProfile = unconfined })
		},
		Remedy: remedy.NameNoAppArmor(),
	}
}
