// Package psp reads the refusals of PodSecurityPolicy admission.
package psp

import (
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

// The words that open a refusal. Plugin may come before any of the others, and a list of refused fields follows all but NoPolicy.
const (
	Plugin       = "PodSecurityPolicy: "
	NotAdmitted  = "unable to admit pod: "
	NotValidated = "unable to validate pod: "
	NoneFits     = "unable to validate against any pod security policy: "
	NoPolicy     = "no providers available to validate pod request"
)

// ChosenAnnotation names the policy that admitted a pod.
const ChosenAnnotation = "kubernetes.io/psp"

var (
	refusalPattern  = regexp.MustCompile(`(?s)is forbidden: (?:` + Plugin + `)?(?:` + NotAdmitted + `|` + NoneFits + `|` + NotValidated + `)\[(.*)\]`)
	noPolicyPattern = regexp.MustCompile(`is forbidden: (?:` + Plugin + `)?` + NoPolicy)
)

// FromRefusal returns the violations in a refusal, or nothing if it is not by PodSecurityPolicy.
func FromRefusal(message string) []violation.Violation {
	match := refusalPattern.FindStringSubmatch(message)
	if match == nil && !noPolicyPattern.MatchString(message) {
		return nil
	}
	if match == nil || match[1] == "" {
		return []violation.Violation{{Source: violation.PSP, Rule: fielderror.NoneUsable, Message: message}}
	}
	return fielderror.Violations(violation.PSP, match[1], message)
}
