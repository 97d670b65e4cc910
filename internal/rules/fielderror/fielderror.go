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

// The fixed words of the errors. The model of SCCs prints them, and triage puts the spaces of a pasted message back from them.
const (
	NotUsable         = "not usable by user or serviceaccount"
	UserNotInRanges   = "must be in the ranges: "
	RootUser          = "running with the root UID is forbidden"
	GroupNotAllowed   = " is not an allowed group"
	NoSeccomp         = "seccomp may not be set"
	SeccompNotAllowed = " is not an allowed seccomp profile. Valid values are "
	NoCapability      = "capability may not be added"
	NoVolumes         = " volumes are not allowed to be used"
	NoPrivileged      = "Privileged containers are not allowed"
	NoEscalation      = "Allowing privilege escalation for containers is not allowed"
	NoHostNetwork     = "Host network is not allowed to be used"
	NoHostPID         = "Host PID is not allowed to be used"
	NoHostIPC         = "Host IPC is not allowed to be used"
	NoHostPorts       = "Host ports are not allowed to be used"
	UnsafeSysctl      = "unsafe sysctl "
	NotAllowed        = " is not allowed"
)

// Phrases lists all fixed words that can follow a field's path.
func Phrases() []string {
	return []string{
		": Invalid value: ", ": Forbidden: ", ": Required value", ": ",
		NotUsable, UserNotInRanges, RootUser, GroupNotAllowed, NoSeccomp, SeccompNotAllowed, NoCapability, NoVolumes,
		NoPrivileged, NoEscalation, NoHostNetwork, NoHostPID, NoHostIPC, NoHostPorts, UnsafeSysctl, NotAllowed,
	}
}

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

// Violations returns one violation for each rule in a list of errors. message is the whole refusal.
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

// openingPattern matches the bracket before the first of several errors, and not one around a value.
var openingPattern = regexp.MustCompile(`: \[([a-z.][\w./\[\]-]*: )`)

// ErrorsAbout returns the errors in a violation's message that are about its rule. Each starts with the field's path.
func ErrorsAbout(v violation.Violation) (found []string) {
	for _, one := range split(openingPattern.ReplaceAllString(v.Message, ": $1")) {
		if one.rule == v.Rule {
			found = append(found, one.text)
		}
	}
	return found
}
