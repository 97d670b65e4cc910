package cis

import (
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

var kernelFlagPattern = regexp.MustCompile(`[Ii]nvalid kernel flag: ([\w/.-]+), expected value: `)

// FromNodeStart reads the log of RKE2, or of a kubelet, that would not run on the node that it found.
func FromNodeStart(log string) []violation.Violation {
	found := FromRKE2(log)
	for line := range strings.Lines(log) {
		found = append(found, kernelFlags(strings.TrimSpace(line))...)
	}
	return violation.Set(found)
}

// FromNodeCheck reads one complaint of RKE2 or of a kubelet about its node, without the log line around it.
func FromNodeCheck(message string) []violation.Violation {
	found := kernelFlags(message)
	for _, rule := range rke2Rules(message) {
		found = append(found, violation.Violation{Source: violation.CIS, Rule: rule, Message: message})
	}
	return violation.Set(found)
}

func kernelFlags(message string) (found []violation.Violation) {
	for _, match := range kernelFlagPattern.FindAllStringSubmatch(message, -1) {
		found = append(found, violation.Violation{Source: violation.CIS, Rule: "sysctl:" + strings.ReplaceAll(match[1], "/", "."), Message: message})
	}
	return found
}
