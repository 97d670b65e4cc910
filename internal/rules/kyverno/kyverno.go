// Package kyverno reads the reason that Kyverno gives when it denies a request.
package kyverno

import (
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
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
	celPattern = regexp.MustCompile(`(?:^|; )Policy ([\w.-]+) (?:failed|error): `)
	// A warning joins the policy and the rule by a dot.
	warningPattern = regexp.MustCompile(`(?s)^policy ([a-z0-9.-]+)\.([^:]+): (.*)`)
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

// Findings returns a violation for each rule that a reason or a warning names, with what that rule said.
func Findings(text string) (found []violation.Violation) {
	add := func(rule, message string) {
		found = append(found, violation.Violation{Source: violation.Kyverno, Rule: rule, Message: strings.TrimSpace(message)})
	}
	var byPolicy map[string]map[string]string
	if match := warningPattern.FindStringSubmatch(text); match != nil {
		add(match[1]+"/"+match[2], match[3])
	} else if _, list, isBlocked := strings.Cut(text, Blocked); isBlocked && yaml.Unmarshal([]byte(list), &byPolicy) == nil {
		for policy, rules := range byPolicy {
			for rule, message := range rules {
				add(policy+"/"+rule, message)
			}
		}
	} else {
		messages := celPattern.Split(text, -1)
		for i, match := range celPattern.FindAllStringSubmatch(text, -1) {
			add(match[1], messages[i+1])
		}
	}
	return violation.Set(found)
}
