package violation

import (
	"regexp"
	"strings"
)

// NoneUsable is the rule where no SCC or PodSecurityPolicy could be used.
const NoneUsable = "none-usable"

var (
	pspRefusalPattern = regexp.MustCompile(
		`(?s)is forbidden: (?:PodSecurityPolicy: )?(?:unable to admit pod|unable to validate against any pod security policy|unable to validate pod): \[(.*)\]`)
	pspNoPolicyPattern = regexp.MustCompile(`is forbidden: (?:PodSecurityPolicy: )?no providers available to validate pod request`)
	// Errors are joined by spaces, so each is found by the field path that opens it.
	fieldErrorPattern = regexp.MustCompile(`(?:^| )(\.?[a-z][\w./\[\]-]*): (?:Invalid value|Forbidden|Required value)`)
)

func parsePSP(message string) []Violation {
	match := pspRefusalPattern.FindStringSubmatch(message)
	if match == nil && !pspNoPolicyPattern.MatchString(message) {
		return nil
	}
	if match == nil || match[1] == "" {
		return []Violation{{Source: PSP, Rule: NoneUsable, Message: message}}
	}
	return fromFieldErrors(PSP, match[1], message)
}

// fieldError is one entry of a policy's list, from the field's path on.
type fieldError struct {
	rule, text string
}

func splitFieldErrors(list string) []fieldError {
	starts := fieldErrorPattern.FindAllStringSubmatchIndex(list, -1)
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

func fromFieldErrors(source Source, list, message string) []Violation {
	var found []Violation
	for _, one := range splitFieldErrors(list) {
		refused := Violation{Source: source, Rule: one.rule, Message: message}
		if one.rule == Unknown {
			refused.Message = one.text
		}
		found = append(found, refused)
	}
	if len(found) == 0 {
		return []Violation{{Source: source, Rule: Unknown, Message: message}}
	}
	return Set(found)
}

// ruleForField names the rule after the field that a policy refused.
func ruleForField(path string) string {
	// An annotation's key ends in a container's name, which can be any word.
	if _, key, isAnnotation := strings.Cut(path, "annotations"); isAnnotation {
		if strings.Contains(key, "seccomp.security.") {
			return "seccomp"
		}
		return Unknown
	}
	for segment := range strings.SplitSeq(path, ".") {
		switch field, _, _ := strings.Cut(segment, "["); field {
		case "runAsNonRoot":
			return "runAsUser"
		case "seccompProfile":
			return "seccomp"
		case "volumeMounts":
			return "volumes"
		case "runAsUser", "fsGroup", "supplementalGroups", "seLinuxOptions", "capabilities", "volumes", "hostNetwork",
			"hostPID", "hostIPC", "hostUsers", "hostPort", "privileged", "allowPrivilegeEscalation",
			"readOnlyRootFilesystem", "sysctls":
			return field
		}
	}
	return Unknown
}

// FieldErrors returns what the message of a violation from an SCC or a PodSecurityPolicy says of its rule, each from the field's path on.
func FieldErrors(v Violation) (found []string) {
	for _, one := range splitFieldErrors(strings.Replace(v.Message, ": [", ": ", 1)) {
		if one.rule == v.Rule {
			found = append(found, one.text)
		}
	}
	return found
}
