package vap

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

var (
	refusalPattern = regexp.MustCompile(`(?s)ValidatingAdmissionPolicy '([^']+)'(?: with binding '[^']*')? denied request: (.*)`)
	warningPattern = regexp.MustCompile(`(?s)^Validation failed for ValidatingAdmissionPolicy '([^']+)'(?: with binding '[^']*')?: (.*)`)
	// With these, a policy refuses everything because it is broken itself.
	brokenPolicyPattern = regexp.MustCompile(`^(?:failed to configure (?:policy|binding)|compilation error|paramKind kind)`)
)

// FromRefusal returns the violation in a refusal, and reports whether it is a policy's at all. A policy that is broken gives none.
func FromRefusal(message string) ([]violation.Violation, bool) {
	return parse(refusalPattern, message)
}

// FromWarning returns the violation in a policy's warning.
func FromWarning(message string) []violation.Violation {
	found, _ := parse(warningPattern, message)
	return found
}

// IsEcho reports whether a warning comes from one of gauntlet's own bindings.
func IsEcho(message string) bool {
	return echoPattern.MatchString(message)
}

// parse also reports whether the message is a policy's at all.
func parse(pattern *regexp.Regexp, message string) ([]violation.Violation, bool) {
	match := pattern.FindStringSubmatch(message)
	if match == nil || brokenPolicyPattern.MatchString(match[2]) {
		return nil, match != nil
	}
	return []violation.Violation{{Source: violation.VAP, Rule: match[1], Message: message}}, true
}

// EchoPrefix starts the name of a binding of gauntlet's that warns wherever one of the user's denies.
const EchoPrefix = "gauntlet-echo-"

var echoPattern = regexp.MustCompile(`(?s)^Validation failed for ValidatingAdmissionPolicy '([^']+)' with binding '(` + EchoPrefix + `[^']*)': (.*)`)

// FromEchoes returns the refusals that the warnings of echoes stand for, worded like the one refusal that the server gave.
// Originals has the name of the user's binding for each echo.
func FromEchoes(refusal string, warnings []string, originals map[string]string) (found []violation.Violation) {
	opening, _, _ := strings.Cut(refusal, "ValidatingAdmissionPolicy '")
	for _, warning := range warnings {
		if match := echoPattern.FindStringSubmatch(warning); match != nil && originals[match[2]] != "" {
			message := fmt.Sprintf("%sValidatingAdmissionPolicy '%s' with binding '%s' denied request: %s", opening, match[1], originals[match[2]], match[3])
			refusals, _ := parse(refusalPattern, message)
			found = append(found, refusals...)
		}
	}
	return found
}
