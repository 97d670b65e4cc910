package violation

import "regexp"

// Up to v3.3 the bracket opens with "denied by".
var constraintPattern = regexp.MustCompile(`(?m)^\[(?:denied by )?([a-z0-9][a-z0-9.-]*)\] `)

func parseGatekeeper(reason, message string) []Violation {
	var found []Violation
	for _, match := range constraintPattern.FindAllStringSubmatch(reason, -1) {
		found = append(found, Violation{Source: Gatekeeper, Rule: match[1], Message: message})
	}
	if len(found) == 0 {
		return []Violation{{Source: Gatekeeper, Rule: Unknown, Message: message}}
	}
	return Set(found)
}
