// Package apparmor reads AppArmor's denials in a kernel's log.
package apparmor

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

var (
	denialPattern = regexp.MustCompile(`apparmor=\\?"?DENIED\b`)
	fieldPattern  = regexp.MustCompile(`\b(operation|profile)=(?:\\?"([^"\\]+)|([^\s"\\]+))`)
)

// FromRecord returns the denial in one audit record, if it is one. Its rule is PROFILE:OPERATION.
func FromRecord(record string) []violation.Violation {
	if !denialPattern.MatchString(record) {
		return nil
	}
	fields := map[string]string{}
	for _, match := range fieldPattern.FindAllStringSubmatch(record, -1) {
		fields[match[1]] = cmp.Or(fields[match[1]], match[2], match[3])
	}
	found := violation.Violation{Source: violation.AppArmor, Rule: violation.Unknown, Message: strings.TrimSpace(record)}
	if fields["profile"] != "" && fields["operation"] != "" {
		found.Rule = fields["profile"] + ":" + fields["operation"]
	}
	return []violation.Violation{found}
}

// Explain says in a sentence what a rule means.
func Explain(rule string) string {
	split := max(strings.LastIndex(rule, ":"), 0)
	return fmt.Sprintf("The AppArmor profile %s does not allow the operation %s.", rule[:split], strings.TrimPrefix(rule[split:], ":"))
}
