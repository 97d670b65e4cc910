package webhook

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/gatekeeper"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kyverno"
)

var DenialPattern = regexp.MustCompile(`(?s)admission webhook "([^"]+)" denied the request(?:: (.*)| without explanation)`)

// FromDenial reads a webhook's denial. One that could not be called has denied nothing.
func FromDenial(message string) []violation.Violation {
	switch match := DenialPattern.FindStringSubmatch(message); {
	case match == nil:
		return nil
	case match[1] == "validation.gatekeeper.sh":
		return gatekeeper.FromDenial(match[2], message)
	case strings.Contains(match[1], ".kyverno.svc"):
		return kyverno.FromDenial(match[2], message)
	default:
		return []violation.Violation{{Source: violation.Webhook, Rule: match[1], Message: message}}
	}
}
