package violation

import "github.com/gauntlet-e2e/gauntlet/framework/release"

// FromRefusal reads the text with which an API server refused an object, as the client or a controller's event gives it.
// It returns nothing for a refusal that is no violation, such as an exceeded quota.
// The server's version tells apart checks that share their wording; the zero value means that it is not known.
func FromRefusal(message string, server release.Version) []Violation {
	// A webhook or a policy may quote the words of any other, so the one of these that speaks first is the one that refused.
	message = withoutOwnWebhook(message)
	if at := webhookPattern.FindStringIndex(message); at != nil && !vapRefusalPattern.MatchString(message[:at[0]]) {
		return parseWebhook(message)
	}
	if found, isPolicy := parseVAP(vapRefusalPattern, message); isPolicy {
		return found
	}
	if found := parseSCC(message); len(found) > 0 {
		return found
	}
	if found := parsePSP(message); len(found) > 0 {
		return found
	}
	if report, ok := findPSARefusal(message, server); ok {
		return report.violations(message, server)
	}
	return nil
}

// FromWarning reads an API warning. One that is not about a policy comes back as a bare message.
func FromWarning(message string, server release.Version) []Violation {
	if echoPattern.MatchString(message) {
		return nil
	}
	if found, _ := parseVAP(vapWarningPattern, message); len(found) > 0 {
		return found
	}
	if report, ok := findPSAWarning(message); ok {
		return report.violations(message, server)
	}
	return []Violation{{Message: message}}
}
