package psa

import (
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

func hostNamespaces() Rule {
	return Rule{
		ID:        "hostNamespaces",
		Reasons:   []string{"host namespaces"},
		Phrases:   []string{"hostNetwork=true", "hostPID=true", "hostIPC=true"},
		Meaning:   "allows no pod to share the node's network, processes or IPC",
		Offending: remedy.WithoutHostNamespaces,
		Provoke: func(p Provocation) {
			p.Spec.HostPID = strings.Contains(p.Detail, "hostPID")
			p.Spec.HostIPC = strings.Contains(p.Detail, "hostIPC")
			p.Spec.HostNetwork = strings.Contains(p.Detail, "hostNetwork") || !p.Spec.HostPID && !p.Spec.HostIPC
		},
	}
}
