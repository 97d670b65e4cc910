package psa

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// report is one message of Pod Security Admission, taken apart.
type report struct {
	// level and version are empty in a refusal by 1.22, which does not print them.
	level, version string
	items          []item
}

// item is one "reason (detail)" of a report.
type item struct {
	text, reason, detail string
}

var (
	refusalPattern      = regexp.MustCompile(`(?s)(?:^|is forbidden: )violates PodSecurity "(\w+):([\w.]+)": (.*)`)
	warningPattern      = regexp.MustCompile(`(?s)would violate PodSecurity "(\w+):([\w.]+)": (.*)`)
	alphaWarningPattern = regexp.MustCompile(`(?s)would violate "([\w.]+)" version of "(\w+)" PodSecurity profile: (.*)`)
	// 1.22 refuses with the bare list, to which only a controller adds a prefix.
	alphaRefusalPattern  = regexp.MustCompile(`(?s)^(?:Error creating: |create Pod \S+ in StatefulSet \S+ failed error: )?(.*)`)
	openingPattern       = regexp.MustCompile(`PodSecurity (?:"[^"]+"|profile): `)
	containerListPattern = regexp.MustCompile(`(?:^|; |pod or |pod and )containers? ((?:"[^"]+"(?:, )?)+)`)
)

// PolicyIn returns the "level:version" that a refusal by Pod Security Admission names, if it names one.
func PolicyIn(message string) (string, bool) {
	match := refusalPattern.FindStringSubmatch(message)
	if match == nil {
		return "", false
	}
	return match[1] + ":" + match[2], true
}

// FromRefusal returns the violations in a refusal, or nothing if it is not by Pod Security.
// The server's version tells apart checks that share their wording; the zero value means that it is not known.
func FromRefusal(message string, server release.Version) []violation.Violation {
	if match := refusalPattern.FindStringSubmatch(message); match != nil {
		return report{level: match[1], version: match[2], items: splitItems(match[3])}.violations(message, server)
	}
	if server.Minor != 22 {
		return nil
	}
	items := splitItems(alphaRefusalPattern.FindStringSubmatch(message)[1])
	if len(rulesWith(items[0].reason)) == 0 {
		return nil
	}
	return report{items: items}.violations(message, server)
}

// FromWarning is FromRefusal for a warning.
func FromWarning(message string, server release.Version) []violation.Violation {
	if match := warningPattern.FindStringSubmatch(message); match != nil {
		return report{level: match[1], version: match[2], items: splitItems(match[3])}.violations(message, server)
	}
	if match := alphaWarningPattern.FindStringSubmatch(message); match != nil {
		return report{level: match[2], version: match[1], items: splitItems(match[3])}.violations(message, server)
	}
	return nil
}

// splitItems returns at least one item. Details hold commas, and values from the pod that the server does not
// escape, so an item ends only at a closing parenthesis that is outside quotes or is followed by a known reason.
func splitItems(list string) []item {
	var items []item
	start := 0
	depth := 0
	quoted := false
	for i := range len(list) {
		switch char := list[i]; {
		case char == '"':
			quoted = !quoted
		case char == '(' && !quoted:
			depth++
		case char == ')' && startsWithReason(list[i+1:]):
			depth = 0
			quoted = false
		case char == ')' && !quoted:
			depth = max(depth-1, 0)
		case char == ',' && depth == 0 && !quoted:
			items = append(items, newItem(list[start:i]))
			start = i + 1
		}
	}
	return append(items, newItem(list[start:]))
}

func startsWithReason(text string) bool {
	rest, ok := strings.CutPrefix(text, ", ")
	reason, _, hasDetail := strings.Cut(rest, " (")
	return ok && hasDetail && len(rulesWith(reason)) > 0
}

func newItem(text string) item {
	text = strings.TrimSpace(text)
	reason, detail, _ := strings.Cut(text, " (")
	return item{text: text, reason: reason, detail: strings.TrimSuffix(detail, ")")}
}

func (r report) violations(message string, server release.Version) []violation.Violation {
	found := make([]violation.Violation, len(r.items))
	for i, item := range r.items {
		found[i] = violation.Violation{Source: violation.PSA, Rule: r.rule(i, server), Containers: item.containers(), Message: message}
		if found[i].Rule == violation.Unknown && item.text != "" {
			// With the whole message, an expectation for one unknown reason would cover the others too.
			found[i].Message = item.text
		}
	}
	return violation.Set(found)
}

func (i item) containers() []string {
	var names []string
	for _, match := range containerListPattern.FindAllStringSubmatch(i.detail, -1) {
		for name := range strings.SplitSeq(strings.TrimSuffix(match[1], ", "), ", ") {
			names = append(names, strings.Trim(name, `"`))
		}
	}
	return sorted.Set(names)
}

// Detail returns what a violation's message says in parentheses about its rule, or "" if it says nothing.
func Detail(v violation.Violation) (detail string) {
	rule := Lookup(v.Rule)
	list := v.Message
	if opening := openingPattern.FindStringIndex(list); opening != nil {
		list = list[opening[1]:]
	}
	for _, item := range splitItems(list) {
		// Where a reason is printed twice, the second is the check of the level restricted.
		if slices.Contains(rule.Reasons, item.reason) && (rule.Since > 0 || detail == "") {
			detail = item.detail
		}
	}
	return detail
}

// rulesWith returns the rules that print a reason. If there are two, the baseline rule is first.
func rulesWith(reason string) []Rule {
	return slices.DeleteFunc(Rules(), func(rule Rule) bool { return !slices.Contains(rule.Reasons, reason) })
}

// rule names the check behind the report's item at the given index.
func (r report) rule(index int, server release.Version) string {
	switch found := rulesWith(r.items[index].reason); {
	case len(found) == 0:
		return violation.Unknown
	case len(found) > 1 && r.isFromRestricted(index, found[1], server):
		return found[1].ID
	default:
		return found[0].ID
	}
}

// isFromRestricted tells apart two rules that print the same reason.
func (r report) isFromRestricted(index int, restricted Rule, server release.Version) bool {
	hasSameReason := func(other item) bool { return other.reason == r.items[index].reason }
	switch {
	// Before 1.24 the server prints both rows, baseline first.
	case slices.ContainsFunc(r.items[index+1:], hasSameReason):
		return false
	case slices.ContainsFunc(r.items[:index], hasSameReason):
		return true
	// Only the restricted checks demand a value.
	case strings.Contains(r.items[index].detail, " must set "):
		return true
	// The checks of the level restricted are printed last.
	case slices.ContainsFunc(r.items[:index], item.isRestrictedOnly):
		return true
	case r.level != "restricted":
		return false
	}
	minor, known := r.policyMinor(server)
	if !known {
		// Every server with Pod Security has the checks up to v1.22.
		return restricted.Since <= 22
	}
	return minor >= restricted.Since
}

// policyMinor is the policy version that was applied: a server applies its own to "latest", and to any newer one.
func (r report) policyMinor(server release.Version) (minor int, known bool) {
	pinned, err := release.Parse(r.version)
	switch {
	case err != nil:
		return server.Minor, server.Minor != 0
	case server.Minor != 0:
		return min(pinned.Minor, server.Minor), true
	default:
		return pinned.Minor, true
	}
}

func (i item) isRestrictedOnly() bool {
	found := rulesWith(i.reason)
	return len(found) > 0 && found[0].IsRestricted
}
