package violation

import (
	"regexp"
	"strings"
)

var webhookPattern = regexp.MustCompile(`(?s)admission webhook "([^"]+)" denied the request(?:: (.*)| without explanation)`)

// parseWebhook reads a webhook's denial. One that could not be called has denied nothing.
func parseWebhook(message string) []Violation {
	switch match := webhookPattern.FindStringSubmatch(message); {
	case match == nil:
		return nil
	case match[1] == "validation.gatekeeper.sh":
		return parseGatekeeper(match[2], message)
	case strings.Contains(match[1], ".kyverno.svc"):
		return parseKyverno(match[2], message)
	default:
		return []Violation{{Source: Webhook, Rule: match[1], Message: message}}
	}
}
