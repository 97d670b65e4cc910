// Package gatekeeper reads the reason that Gatekeeper gives when it denies a request.
package gatekeeper

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

const (
	// Domain ends the name of each of Gatekeeper's webhooks.
	Domain = "gatekeeper.sh"
	// Webhook is the one that enforces constraints. The others guard Gatekeeper's own objects.
	Webhook = "validation." + Domain
	// DeniedBy comes before a constraint's name, up to v3.3.
	DeniedBy = "denied by "
)

var constraintPattern = regexp.MustCompile(`(?m)^\[(?:` + DeniedBy + `)?([a-z0-9][a-z0-9.-]*)\] `)

// Constraints returns the constraints that a reason names.
func Constraints(reason string) (names []string) {
	for _, match := range constraintPattern.FindAllStringSubmatch(reason, -1) {
		names = append(names, match[1])
	}
	return names
}

// Findings returns a violation for each constraint that a reason or a warning names, with what that constraint said.
func Findings(text string) (found []violation.Violation) {
	said := map[string][]string{}
	starts := constraintPattern.FindAllStringSubmatchIndex(text, -1)
	for i, start := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name := text[start[2]:start[3]]
		said[name] = sorted.Set(said[name], []string{strings.TrimSpace(text[start[1]:end])})
	}
	for name, messages := range said {
		found = append(found, violation.Violation{Source: violation.Gatekeeper, Rule: name, Message: strings.Join(messages, "\n")})
	}
	return violation.Set(found)
}
