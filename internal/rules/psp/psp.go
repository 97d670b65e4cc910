package psp

import (
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
)

var (
	pspRefusalPattern = regexp.MustCompile(
		`(?s)is forbidden: (?:PodSecurityPolicy: )?(?:unable to admit pod|unable to validate against any pod security policy|unable to validate pod): \[(.*)\]`)
	pspNoPolicyPattern = regexp.MustCompile(`is forbidden: (?:PodSecurityPolicy: )?no providers available to validate pod request`)
)

func FromRefusal(message string) []violation.Violation {
	match := pspRefusalPattern.FindStringSubmatch(message)
	if match == nil && !pspNoPolicyPattern.MatchString(message) {
		return nil
	}
	if match == nil || match[1] == "" {
		return []violation.Violation{{Source: violation.PSP, Rule: fielderror.NoneUsable, Message: message}}
	}
	return fielderror.Violations(violation.PSP, match[1], message)
}
