package violation

import (
	"regexp"
	"strings"
)

var (
	// Below its opening line, the message is a mapping in YAML from policy to rule to text. Deeper lines go on with a text.
	kyvernoPolicyPattern = regexp.MustCompile(`^['"]?([\w.-]+)['"]?:\s*$`)
	kyvernoRulePattern   = regexp.MustCompile(`^  ['"]?([^\s'"][^:]*?)['"]?:(?: |$)`)
	// Policies in CEL have no rules.
	kyvernoCELPattern = regexp.MustCompile(`(?:^|; )Policy ([\w.-]+) failed: `)
)

func parseKyverno(reason, message string) []Violation {
	var found []Violation
	var policy string
	for line := range strings.Lines(reason) {
		line = strings.TrimRight(line, "\r\n")
		if match := kyvernoPolicyPattern.FindStringSubmatch(line); match != nil {
			policy = match[1]
		} else if match := kyvernoRulePattern.FindStringSubmatch(line); match != nil && policy != "" {
			found = append(found, Violation{Source: Kyverno, Rule: policy + "/" + match[1], Message: message})
		}
	}
	for _, match := range kyvernoCELPattern.FindAllStringSubmatch(reason, -1) {
		found = append(found, Violation{Source: Kyverno, Rule: match[1], Message: message})
	}
	if len(found) == 0 {
		return []Violation{{Source: Kyverno, Rule: Unknown, Message: message}}
	}
	return Set(found)
}
