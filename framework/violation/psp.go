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

func fromFieldErrors(source Source, list, message string) []Violation {
	starts := fieldErrorPattern.FindAllStringSubmatchIndex(list, -1)
	if len(starts) == 0 {
		return []Violation{{Source: source, Rule: Unknown, Message: message}}
	}
	found := make([]Violation, len(starts))
	for i, start := range starts {
		found[i] = Violation{Source: source, Rule: ruleForField(list[start[2]:start[3]]), Message: message}
		if found[i].Rule == Unknown {
			end := len(list)
			if i+1 < len(starts) {
				end = starts[i+1][0]
			}
			found[i].Message = list[start[2]:end]
		}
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
	list := strings.Replace(v.Message, ": [", ": ", 1)
	starts := fieldErrorPattern.FindAllStringSubmatchIndex(list, -1)
	for i, start := range starts {
		end := len(list)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		if ruleForField(list[start[2]:start[3]]) == v.Rule {
			found = append(found, list[start[2]:end])
		}
	}
	return found
}
