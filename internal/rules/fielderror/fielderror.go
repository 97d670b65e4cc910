// Package fielderror reads the lists of refused fields that SCCs and PodSecurityPolicy give, and knows their rules.
package fielderror

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// NoneUsable is the rule where no SCC or PodSecurityPolicy could be used.
const NoneUsable = "none-usable"

// Pattern matches the field path that opens each error. Nothing but a space stands between two errors.
var Pattern = regexp.MustCompile(`(?:^| )(\.?[a-z][\w./\[\]-]*): (?:Invalid value|Forbidden|Required value)`)

// fieldError is one entry of a policy's list, from the field's path on.
type fieldError struct {
	rule, text string
}

func split(list string) []fieldError {
	starts := Pattern.FindAllStringSubmatchIndex(list, -1)
	found := make([]fieldError, len(starts))
	for i, start := range starts {
		end := len(list)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		found[i] = fieldError{rule: ruleForField(list[start[2]:start[3]]), text: list[start[2]:end]}
	}
	return found
}

// Violations returns one for each rule that a list of errors has. The message is the whole refusal.
func Violations(source violation.Source, list, message string) []violation.Violation {
	var found []violation.Violation
	for _, one := range split(list) {
		refused := violation.Violation{Source: source, Rule: one.rule, Message: message}
		if one.rule == violation.Unknown {
			refused.Message = one.text
		}
		found = append(found, refused)
	}
	if len(found) == 0 {
		return []violation.Violation{{Source: source, Rule: violation.Unknown, Message: message}}
	}
	return violation.Set(found)
}

// ruleForField names the rule after the field that a policy refused.
func ruleForField(path string) string {
	// An annotation's key ends in a container's name, which can be any word.
	if _, key, isAnnotation := strings.Cut(path, "annotations"); isAnnotation {
		if strings.Contains(key, "seccomp.security.") {
			return "seccomp"
		}
		return violation.Unknown
	}
	for segment := range strings.SplitSeq(path, ".") {
		switch field, _, _ := strings.Cut(segment, "["); field {
		case "runAsNonRoot":
			return "runAsUser"
		case "seccompProfile":
			return "seccomp"
		case "volumeMounts":
			return "volumes"
		default:
			if Lookup(violation.Violation{Rule: field}).ID != "" && field != "seccomp" {
				return field
			}
		}
	}
	return violation.Unknown
}

// Of returns what the message of a violation from an SCC or a PodSecurityPolicy says of its rule, each from the field's path on.
func Of(v violation.Violation) (found []string) {
	for _, one := range split(strings.Replace(v.Message, ": [", ": ", 1)) {
		if one.rule == v.Rule {
			found = append(found, one.text)
		}
	}
	return found
}
