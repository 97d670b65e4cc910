package psa

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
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
	if found, ok := findRefusal(message, server); ok {
		return found.violations(message, server)
	}
	return nil
}

// FromWarning is FromRefusal for a warning.
func FromWarning(message string, server release.Version) []violation.Violation {
	if found, ok := findWarning(message); ok {
		return found.violations(message, server)
	}
	return nil
}

func findRefusal(message string, server release.Version) (report, bool) {
	if match := refusalPattern.FindStringSubmatch(message); match != nil {
		return report{level: match[1], version: match[2], items: splitItems(match[3])}, true
	}
	if server.Minor != 22 {
		return report{}, false
	}
	items := splitItems(alphaRefusalPattern.FindStringSubmatch(message)[1])
	return report{items: items}, len(rulesWith(items[0].reason)) > 0
}

func findWarning(message string) (report, bool) {
	if match := warningPattern.FindStringSubmatch(message); match != nil {
		return report{level: match[1], version: match[2], items: splitItems(match[3])}, true
	}
	if match := alphaWarningPattern.FindStringSubmatch(message); match != nil {
		return report{level: match[2], version: match[1], items: splitItems(match[3])}, true
	}
	return report{}, false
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
	slices.Sort(names)
	return slices.Compact(names)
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
