package gatekeeper

import (
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Up to v3.3 the bracket opens with "denied by".
var constraintPattern = regexp.MustCompile(`(?m)^\[(?:denied by )?([a-z0-9][a-z0-9.-]*)\] `)

func FromDenial(reason, message string) []violation.Violation {
	var found []violation.Violation
	for _, match := range constraintPattern.FindAllStringSubmatch(reason, -1) {
		found = append(found, violation.Violation{Source: violation.Gatekeeper, Rule: match[1], Message: message})
	}
	if len(found) == 0 {
		return []violation.Violation{{Source: violation.Gatekeeper, Rule: violation.Unknown, Message: message}}
	}
	return violation.Set(found)
}
