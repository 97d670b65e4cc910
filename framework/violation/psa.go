package violation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// psaReport is one message of Pod Security Admission, taken apart.
type psaReport struct {
	// level and version are empty in a refusal by 1.22, which does not print them.
	level, version string
	items          []psaItem
}

// psaItem is one "reason (detail)" of a report.
type psaItem struct {
	text, reason, detail string
}

var (
	psaRefusalPattern      = regexp.MustCompile(`(?s)(?:^|is forbidden: )violates PodSecurity "(\w+):([\w.]+)": (.*)`)
	psaWarningPattern      = regexp.MustCompile(`(?s)would violate PodSecurity "(\w+):([\w.]+)": (.*)`)
	psaAlphaWarningPattern = regexp.MustCompile(`(?s)would violate "([\w.]+)" version of "(\w+)" PodSecurity profile: (.*)`)
	// 1.22 refuses with the bare list, to which only a controller adds a prefix.
	psaAlphaRefusalPattern = regexp.MustCompile(`(?s)^(?:Error creating: |create Pod \S+ in StatefulSet \S+ failed error: )?(.*)`)
	psaOpeningPattern      = regexp.MustCompile(`PodSecurity (?:"[^"]+"|profile): `)
	containerListPattern   = regexp.MustCompile(`(?:^|; |pod or |pod and )containers? ((?:"[^"]+"(?:, )?)+)`)
)

// PSAPolicy returns the "level:version" that a refusal by Pod Security Admission names, if it names one.
func PSAPolicy(message string) (string, bool) {
	match := psaRefusalPattern.FindStringSubmatch(message)
	if match == nil {
		return "", false
	}
	return match[1] + ":" + match[2], true
}

func findPSARefusal(message string, server release.Version) (psaReport, bool) {
	if match := psaRefusalPattern.FindStringSubmatch(message); match != nil {
		return psaReport{level: match[1], version: match[2], items: splitPSAItems(match[3])}, true
	}
	if server.Minor != 22 {
		return psaReport{}, false
	}
	items := splitPSAItems(psaAlphaRefusalPattern.FindStringSubmatch(message)[1])
	_, known := psaCheckFor(items[0].reason)
	return psaReport{items: items}, known
}

func findPSAWarning(message string) (psaReport, bool) {
	if match := psaWarningPattern.FindStringSubmatch(message); match != nil {
		return psaReport{level: match[1], version: match[2], items: splitPSAItems(match[3])}, true
	}
	if match := psaAlphaWarningPattern.FindStringSubmatch(message); match != nil {
		return psaReport{level: match[2], version: match[1], items: splitPSAItems(match[3])}, true
	}
	return psaReport{}, false
}

// splitPSAItems returns at least one item. Details hold commas, and values from the pod that the server does not
// escape, so an item ends only at a closing parenthesis that is outside quotes or is followed by a known reason.
func splitPSAItems(list string) []psaItem {
	var items []psaItem
	start, depth, quoted := 0, 0, false
	for i := range len(list) {
		switch char := list[i]; {
		case char == '"':
			quoted = !quoted
		case char == '(' && !quoted:
			depth++
		case char == ')' && startsWithPSAReason(list[i+1:]):
			depth, quoted = 0, false
		case char == ')' && !quoted:
			depth = max(depth-1, 0)
		case char == ',' && depth == 0 && !quoted:
			items = append(items, newPSAItem(list[start:i]))
			start = i + 1
		}
	}
	return append(items, newPSAItem(list[start:]))
}

func startsWithPSAReason(text string) bool {
	rest, ok := strings.CutPrefix(text, ", ")
	reason, _, hasDetail := strings.Cut(rest, " (")
	_, known := psaCheckFor(reason)
	return ok && hasDetail && known
}

func newPSAItem(text string) psaItem {
	text = strings.TrimSpace(text)
	reason, detail, _ := strings.Cut(text, " (")
	return psaItem{text: text, reason: reason, detail: strings.TrimSuffix(detail, ")")}
}

func (r psaReport) violations(message string, server release.Version) []Violation {
	found := make([]Violation, len(r.items))
	for i, item := range r.items {
		found[i] = Violation{Source: PSA, Rule: r.rule(i, server), Containers: item.containers(), Message: message}
		if found[i].Rule == Unknown && item.text != "" {
			// With the whole message, an expectation for one unknown reason would cover the others too.
			found[i].Message = item.text
		}
	}
	return Set(found)
}

func (item psaItem) containers() []string {
	var names []string
	for _, match := range containerListPattern.FindAllStringSubmatch(item.detail, -1) {
		for name := range strings.SplitSeq(strings.TrimSuffix(match[1], ", "), ", ") {
			names = append(names, strings.Trim(name, `"`))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// PSADetail returns what a violation's message says in parentheses about its rule, or "" if it says nothing.
func PSADetail(v Violation) (detail string) {
	list := v.Message
	if opening := psaOpeningPattern.FindStringIndex(list); opening != nil {
		list = list[opening[1]:]
	}
	for _, item := range splitPSAItems(list) {
		// Where a reason is printed twice, the second is the check of the level restricted.
		if check, _ := psaCheckFor(item.reason); check.restrictedRule == v.Rule || check.rule == v.Rule && detail == "" {
			detail = item.detail
		}
	}
	return detail
}
