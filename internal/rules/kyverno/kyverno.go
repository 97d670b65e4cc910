package kyverno

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

var (
	// Below its opening line, the message is a mapping in YAML from policy to rule to text. Deeper lines go on with a text.
	kyvernoPolicyPattern = regexp.MustCompile(`^['"]?([\w.-]+)['"]?:\s*$`)
	kyvernoRulePattern   = regexp.MustCompile(`^  ['"]?([^\s'"][^:]*?)['"]?:(?: |$)`)
	// Policies in CEL have no rules.
	kyvernoCELPattern = regexp.MustCompile(`(?:^|; )Policy ([\w.-]+) failed: `)
)

func FromDenial(reason, message string) []violation.Violation {
	var found []violation.Violation
	var policy string
	for line := range strings.Lines(reason) {
		line = strings.TrimRight(line, "\r\n")
		if match := kyvernoPolicyPattern.FindStringSubmatch(line); match != nil {
			policy = match[1]
		} else if match := kyvernoRulePattern.FindStringSubmatch(line); match != nil && policy != "" {
			found = append(found, violation.Violation{Source: violation.Kyverno, Rule: policy + "/" + match[1], Message: message})
		}
	}
	for _, match := range kyvernoCELPattern.FindAllStringSubmatch(reason, -1) {
		found = append(found, violation.Violation{Source: violation.Kyverno, Rule: match[1], Message: message})
	}
	if len(found) == 0 {
		return []violation.Violation{{Source: violation.Kyverno, Rule: violation.Unknown, Message: message}}
	}
	return violation.Set(found)
}
