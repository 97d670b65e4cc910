// Package webhook reads the API server's message that an admission webhook denied a request.
package webhook

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/gatekeeper"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kyverno"
)

// DenialPattern matches a denial. Its groups are the webhook's name and the reason.
var DenialPattern = regexp.MustCompile(`(?s)admission webhook "([^"]+)" denied the request(?:: (.*)| without explanation)`)

// Denial returns a denial as the API server words it.
func Denial(webhook, reason string) string {
	return fmt.Sprintf("admission webhook %q denied the request: %s", webhook, reason)
}

// FromDenial returns the violations in a denial. It returns none for a webhook that could not be called.
func FromDenial(message string) []violation.Violation {
	switch match := DenialPattern.FindStringSubmatch(message); {
	case match == nil:
		return nil
	case match[1] == gatekeeper.Webhook:
		return violations(violation.Gatekeeper, gatekeeper.Constraints(match[2]), message)
	case strings.Contains(match[1], kyverno.Domain):
		return violations(violation.Kyverno, kyverno.Rules(match[2]), message)
	default:
		return violations(violation.Webhook, []string{match[1]}, message)
	}
}

func violations(source violation.Source, rules []string, message string) (found []violation.Violation) {
	if len(rules) == 0 {
		rules = []string{violation.Unknown}
	}
	for _, rule := range rules {
		found = append(found, violation.Violation{Source: source, Rule: rule, Message: message})
	}
	return violation.Set(found)
}
