package repro

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

var (
	complaintPattern = regexp.MustCompile(`: ((?:Invalid value|Forbidden): .*?)[\]., ]*(?: provider .*| ` + scc.NoAccessToRestricted + `.*)?$`)
	nextEntryPattern = regexp.MustCompile(`,?(?: provider (?:"[\w.-]+": Forbidden: ` + fielderror.NotUsable + `\]?,?|[\w.-]+:))*$`)
	// Releases print a list of groups in different ways.
	groupsPattern = regexp.MustCompile(`^Invalid value: \[[^:]*: `)
)

// complaints returns what a message says of a rule's fields, without their paths, which differ between patch releases.
func complaints(one violation.Violation) []string {
	return complaintsIn(fielderror.ErrorsAbout(one)...)
}

func complaintsIn(texts ...string) []string {
	found := specimen.Captures(complaintPattern, texts...)
	for i := range found {
		found[i] = groupsPattern.ReplaceAllString(found[i], "")
	}
	return found
}

// pastedError is one error of a pasted refusal.
type pastedError struct {
	// known is the field's path, and as much as is in known words. next is what starts the list's next entry, or ends the list.
	known, next string
	// isWhole is set if known has a whole sentence. others counts the words after it.
	isWhole bool
	others  int
}

func readError(text string) (e pastedError) {
	at := nextEntryPattern.FindStringIndex(text)[0]
	e.next = text[at:]
	said, _, _ := strings.Cut(text[:at], "...")
	field, said, _ := strings.Cut(said, ": ")
	words := strings.Fields(": " + said)
	for count := len(words); count > 0; count-- {
		start := strings.Join(words[:count], " ")
		e.isWhole = fielderror.IsKnown(start) || fielderror.IsKnown(strings.TrimSuffix(start, "]"))
		if e.isWhole || fielderror.StartsKnown(start) {
			e.known = field + start
			e.others = len(words) - count
			break
		}
	}
	return e
}

func (e pastedError) String() string {
	if e.others > 0 {
		return e.known + " ..." + e.next
	}
	return e.known + e.next
}

// echoOf returns the complaint, among a cluster's, with which a pasted error starts.
func echoOf(said string, given []string) (complaint string, isFound bool) {
	pasted := fielderror.Bare(strings.Join(complaintsIn(said), ""))
	index := slices.IndexFunc(given, func(other string) bool { return strings.HasPrefix(pasted, fielderror.Bare(other)) })
	if index < 0 {
		return "", false
	}
	return given[index], true
}

// hasOtherWording reports whether a report has an error in unknown words, which the cluster did not give.
// One word does not count in a cut message, since that may be a part of a name.
func hasOtherWording(reported, given violation.Violation, isCut bool) bool {
	return slices.ContainsFunc(fielderror.ErrorsAbout(reported), func(said string) bool {
		_, isGiven := echoOf(said, complaints(given))
		pasted := fielderror.Bare(strings.Join(complaintsIn(said), ""))
		isStart := pasted != "" && strings.Contains(fielderror.Bare(given.Message), pasted)
		others := readError(said).others
		return !isGiven && !isStart && (others > 1 || others == 1 && !isCut)
	})
}

// likeness weighs, in this order: the rules, the complaints, the SCCs that were tried, those that exist, and the wording of the paths.
func likeness(message triage.Message, refusal string) (score int) {
	add := func(weight int, reported, given []string) {
		for _, one := range reported {
			if slices.Contains(given, one) {
				score += weight
			}
		}
	}
	given := scc.FromRefusal(refusal)
	for _, one := range slices.Concat(given, message.Violations) {
		if !hasRule(given, one) || !hasRule(message.Violations, one) {
			score -= 100_000
		}
	}
	for _, one := range message.Violations {
		live := violation.Violation{Rule: one.Rule, Message: refusal}
		add(1000, complaints(one), complaints(live))
		add(1, pathsOf(one), pathsOf(live))
	}
	reported := specimen.Captures(triedPattern, message.Text)
	tried := specimen.Captures(triedPattern, refusal)
	add(200, reported, tried)
	if len(reported) > 0 {
		score -= 50 * len(tried)
	}
	unusable := specimen.Captures(unusablePattern, message.Text)
	add(10, unusable, specimen.Captures(unusablePattern, refusal))
	return score
}

func pathsOf(one violation.Violation) (paths []string) {
	for _, said := range fielderror.ErrorsAbout(one) {
		field, _, _ := strings.Cut(said, ": ")
		paths = append(paths, field)
	}
	return paths
}

// detailsOf returns what the cluster's refusal must have. Where a paste has lost its quotes, the model's own words stand in.
// It takes only whole sentences in known words from the report, since the rest could be any text of the ticket.
func detailsOf(message triage.Message, refusal string) map[string][]string {
	details := map[string][]string{}
	for _, one := range message.Violations {
		given := complaints(violation.Violation{Rule: one.Rule, Message: refusal})
		for _, said := range fielderror.ErrorsAbout(one) {
			var wanted []string
			if complaint, isGiven := echoOf(said, given); isGiven {
				wanted = []string{complaint}
			} else if pasted := readError(said); pasted.isWhole {
				wanted = complaintsIn(pasted.known)
			}
			if len(wanted) > 0 && !slices.Contains(details[one.Rule], wanted[0]) {
				details[one.Rule] = append(details[one.Rule], wanted[0])
			}
		}
	}
	for _, name := range specimen.Captures(triedPattern, message.Text) {
		first := message.Violations[0].Rule
		details[first] = append(details[first], "provider "+name+":")
	}
	return details
}
