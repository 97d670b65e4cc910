package psa

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

var numberPattern = regexp.MustCompile(`\b(\d+)\b`)

func hostPorts() Rule {
	return Rule{
		ID:        "hostPorts",
		Reasons:   []string{"hostPort"},
		Phrases:   []string{" uses hostPort ", " uses hostPorts ", " use hostPort ", " use hostPorts "},
		Meaning:   "allows no container to take a port of the node",
		Offending: remedy.WithoutHostPorts,
		Provoke: func(p Provocation) {
			_, numbers, _ := strings.Cut(p.Detail, " hostPort")
			p.AddHostPorts(p.Violation.Containers, specimen.Captures(numberPattern, numbers))
		},
	}
}
