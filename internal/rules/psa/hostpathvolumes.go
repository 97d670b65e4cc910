package psa

import (
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

func hostPathVolumes() Rule {
	return Rule{
		ID:        "hostPathVolumes",
		Reasons:   []string{"hostPath volumes"},
		Phrases:   []string{"volume ", "volumes "},
		Meaning:   "allows no volume from the node's own file system",
		Offending: remedy.WithoutNamedVolumes,
		Provoke: func(p Provocation) {
			for _, name := range specimen.OrElse(specimen.Captures(quotedPattern, p.Detail), "host") {
				p.AddVolume(name, "hostPath")
			}
		},
	}
}
