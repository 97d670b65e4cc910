package psa

import (
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

var sysctlPattern = regexp.MustCompile(`\b([a-z]+(?:[./][\w-]+)+)`)

func sysctls() Rule {
	return Rule{
		ID:      "sysctls",
		Reasons: []string{"forbidden sysctls"},
		Meaning: "allows only the few sysctls that cannot affect other pods",
		Provoke: func(p Provocation) {
			p.allowedAfter("1.25", "ip_local_reserved_ports", "tcp_keepalive_", "tcp_fin_timeout")
			p.allowedAfter("1.30", "tcp_rmem", "tcp_wmem")
			p.AddSysctls(specimen.Captures(sysctlPattern, p.Detail))
		},
		Remedy: remedy.SetNoRefusedSysctl(),
	}
}
