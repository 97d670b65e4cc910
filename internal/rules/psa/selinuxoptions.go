package psa

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

func seLinuxOptions() Rule {
	return Rule{
		ID:      "seLinuxOptions",
		Reasons: []string{"seLinuxOptions"},
		Phrases: []string{" set forbidden securityContext.seLinuxOptions: ", "type ", "types ", "user may not be set", "role may not be set"},
		Meaning: "allows only the container types of SELinux, and no SELinux user or role",
		Provoke: setSELinuxOptions,
		Remedy:  remedy.NameNoSELinuxContext(),
	}
}

func setSELinuxOptions(p Provocation) {
	p.allowedAfter("1.30", "container_engine_t")
	options := &corev1.SELinuxOptions{}
	if strings.Contains(p.Detail, "user may not") {
		options.User = "system_u"
	}
	if strings.Contains(p.Detail, "role may not") {
		options.Role = "system_r"
	}
	if types := p.valuesAfter("seLinuxOptions: type"); len(types) > 0 || *options == (corev1.SELinuxOptions{}) {
		options.Type = specimen.OrElse(types, "spc_t")[0]
	}
	p.set(func(c *corev1.PodSecurityContext) { c.SELinuxOptions = options }, func(c *corev1.SecurityContext) { c.SELinuxOptions = options })
}
