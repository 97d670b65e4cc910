package rules

import (
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psp"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/webhook"
)

// FromRefusal reads the text with which an API server refused an object, as the client or a controller's event gives it.
// It returns nothing for a refusal that is no violation, such as an exceeded quota.
// The server's version tells apart checks that share their wording; the zero value means that it is not known.
func FromRefusal(message string, server release.Version) []violation.Violation {
	// The reason that a webhook or a policy gives may quote another's refusal, so the first one in the message is the one that refused.
	message = scc.WithoutOwnWebhook(message)
	if at := webhook.DenialPattern.FindStringIndex(message); at != nil {
		if _, isPolicyFirst := vap.FromRefusal(message[:at[0]]); !isPolicyFirst {
			return webhook.FromDenial(message)
		}
	}
	if found, isPolicy := vap.FromRefusal(message); isPolicy {
		return found
	}
	if found := scc.FromRefusal(message); len(found) > 0 {
		return found
	}
	if found := psp.FromRefusal(message); len(found) > 0 {
		return found
	}
	return psa.FromRefusal(message, server)
}

// FromWarning reads an API warning. One that is not about a policy comes back as a bare message.
func FromWarning(message string, server release.Version) []violation.Violation {
	if vap.IsEcho(message) {
		return nil
	}
	if found := vap.FromWarning(message); len(found) > 0 {
		return found
	}
	if found := psa.FromWarning(message, server); len(found) > 0 {
		return found
	}
	return []violation.Violation{{Message: message}}
}
