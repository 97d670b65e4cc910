package violation

import "regexp"

var (
	vapRefusalPattern = regexp.MustCompile(`(?s)ValidatingAdmissionPolicy '([^']+)'(?: with binding '[^']*')? denied request: (.*)`)
	vapWarningPattern = regexp.MustCompile(`(?s)^Validation failed for ValidatingAdmissionPolicy '([^']+)'(?: with binding '[^']*')?: (.*)`)
	// With these, a policy refuses everything because it is broken itself.
	brokenPolicyPattern = regexp.MustCompile(`^(?:failed to configure (?:policy|binding)|compilation error|paramKind kind)`)
)

// parseVAP also reports whether the message is a policy's at all.
func parseVAP(pattern *regexp.Regexp, message string) ([]Violation, bool) {
	match := pattern.FindStringSubmatch(message)
	if match == nil || brokenPolicyPattern.MatchString(match[2]) {
		return nil, match != nil
	}
	return []Violation{{Source: VAP, Rule: match[1], Message: message}}, true
}
