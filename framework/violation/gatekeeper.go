package violation

import "regexp"

var (
	gatekeeperPattern = regexp.MustCompile(`(?s)admission webhook "validation\.gatekeeper\.sh" denied the request: (.*)`)
	// Up to v3.3 the bracket opens with "denied by".
	constraintPattern = regexp.MustCompile(`(?m)^\[(?:denied by )?([a-z0-9][a-z0-9.-]*)\] `)
)

func parseGatekeeper(message string) []Violation {
	denial := gatekeeperPattern.FindStringSubmatch(message)
	if denial == nil {
		return nil
	}
	var found []Violation
	for _, match := range constraintPattern.FindAllStringSubmatch(denial[1], -1) {
		found = append(found, Violation{Source: Gatekeeper, Rule: match[1], Message: message})
	}
	if len(found) == 0 {
		return []Violation{{Source: Gatekeeper, Rule: Unknown, Message: message}}
	}
	return Set(found)
}
