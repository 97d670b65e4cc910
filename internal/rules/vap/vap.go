// Package vap reads the refusals and warnings of ValidatingAdmissionPolicies, and pairs policies with their bindings and parameters.
package vap

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// The API server's words around the name of a policy. Denied follows it in a refusal, and Warned comes before it in a warning.
const (
	Kind   = "ValidatingAdmissionPolicy"
	Denied = " denied request: "
	Warned = "Validation failed for "
)

// EchoPrefix starts the name of an echo: a binding of gauntlet's that warns wherever one of the user's denies.
const EchoPrefix = "gauntlet-echo-"

var (
	refusalPattern = regexp.MustCompile(`(?s)` + Kind + ` '([^']+)'(?: with binding '[^']*')?` + Denied + `(.*)`)
	warningPattern = regexp.MustCompile(`(?s)^` + Warned + Kind + ` '([^']+)'(?: with binding '[^']*')?: (.*)`)
	echoPattern    = regexp.MustCompile(`(?s)^` + Warned + Kind + ` '([^']+)' with binding '(` + EchoPrefix + `[^']*)': (.*)`)
	brokenPattern  = regexp.MustCompile(`^(?:` + strings.Join(BrokenReasons(), "|") + `)`)
)

// BrokenReasons lists how the reason starts when a policy refuses everything because it is broken itself.
func BrokenReasons() []string {
	return []string{"failed to configure policy", "failed to configure binding", "compilation error", "paramKind kind"}
}

// Name returns a policy and its binding as the API server names them. The binding may be empty.
func Name(policy, binding string) string {
	if binding == "" {
		return fmt.Sprintf("%s '%s'", Kind, policy)
	}
	return fmt.Sprintf("%s '%s' with binding '%s'", Kind, policy, binding)
}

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
	if match == nil || brokenPattern.MatchString(match[2]) {
		return nil, match != nil
	}
	return []violation.Violation{{Source: violation.VAP, Rule: match[1], Message: message}}, true
}

// FromEchoes returns the refusals that the warnings of echoes stand for, worded like the one refusal that the server gave.
// Originals has the name of the user's binding for each echo.
func FromEchoes(refusal string, warnings []string, originals map[string]string) (found []violation.Violation) {
	opening, _, _ := strings.Cut(refusal, Kind+" '")
	for _, warning := range warnings {
		if match := echoPattern.FindStringSubmatch(warning); match != nil && originals[match[2]] != "" {
			refusals, _ := FromRefusal(opening + Name(match[1], originals[match[2]]) + Denied + match[3])
			found = append(found, refusals...)
		}
	}
	return found
}
