// Package kyverno reads the reason that Kyverno gives when it denies a request.
package kyverno

import (
	"regexp"
	"strings"
)

const (
	// Domain is in the name of each of Kyverno's webhooks.
	Domain = ".kyverno.svc"
	// Webhook starts the names of those that enforce validation rules.
	Webhook = "validate" + Domain
	// Blocked follows the resource's name in the first line of a reason.
	Blocked = "was blocked due to the following policies"
)

var (
	// After its first line, the reason is a YAML mapping from policy to rule to text. A line that is indented further continues a text.
	policyPattern = regexp.MustCompile(`^['"]?([\w.-]+)['"]?:\s*$`)
	rulePattern   = regexp.MustCompile(`^  ['"]?([^\s'"][^:]*?)['"]?:(?: |$)`)
	// Policies in CEL have no rules.
	celPattern = regexp.MustCompile(`(?:^|; )Policy ([\w.-]+) failed: `)
)

// Rules returns the rules that a reason names, each as policy/rule.
func Rules(reason string) (names []string) {
	var policy string
	for line := range strings.Lines(reason) {
		line = strings.TrimRight(line, "\r\n")
		if match := policyPattern.FindStringSubmatch(line); match != nil {
			policy = match[1]
		} else if match := rulePattern.FindStringSubmatch(line); match != nil && policy != "" {
			names = append(names, policy+"/"+match[1])
		}
	}
	for _, match := range celPattern.FindAllStringSubmatch(reason, -1) {
		names = append(names, match[1])
	}
	return names
}
