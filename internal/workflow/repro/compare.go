package repro

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// comparer holds a cluster's violations against a report's.
type comparer struct {
	policies []manifest.Object
	messages []triage.Message
}

func isByPolicy(one violation.Violation) bool {
	return slices.Contains([]violation.Source{violation.Gatekeeper, violation.Kyverno, violation.VAP}, one.Source)
}

// gives reports whether a violation is the reported one: in the same containers, about the same values, and for the same reason.
// names are those that a policy may print of the pod, besides its workload's.
func (c comparer) gives(one, reported violation.Violation, names ...string) bool {
	lacks := func(name string) bool { return !slices.Contains(one.Containers, name) }
	switch {
	case one.Name() != reported.Name() || slices.ContainsFunc(reported.Containers, lacks):
		return false
	case reported.Source == violation.Runtime:
		return runtime.AttemptOf(one).Key() == runtime.AttemptOf(reported).Key()
	case isByPolicy(reported):
		return c.saysTheSame(one, reported, append(names, path.Base(one.Workload)))
	default:
		return triage.HasValues(one, reported)
	}
}

func (c comparer) saysTheSame(one, reported violation.Violation, names []string) bool {
	given := triage.Sayings(one)
	for _, saying := range triage.Sayings(reported) {
		if !slices.ContainsFunc(given, func(other triage.Saying) bool { return saying.IsGivenBy(other, names) }) {
			return false
		}
	}
	// What a paste has beyond the cluster's message is other text, unless the policy has those words too.
	said := triage.Letters(one.Message)
	return !slices.ContainsFunc(phrasesIn(reported, c.policies), func(phrase string) bool { return !strings.Contains(said, triage.Letters(phrase)) })
}

// withBoth adds the two messages to a result's reason, one above the other.
func (c comparer) withBoth(reason string, reported, given violation.Violation) string {
	pair := "\nthe report:  " + report.OneLine(new(secret.Set).Hide(c.quote(reported, given))) + "\nthe cluster: " + report.OneLine(given.Message)
	return strings.Replace(reason, pair, "", 1) + pair
}

// Short words such as "in" are known only by chance, so they do not part two gaps.
var gapsPattern = regexp.MustCompile(`\.\.\.(?:(?: \S+){0,2} \.\.\.)+`)

// quote returns a report's message as it may go into a file. Three dots stand for words that may be the ticket's own.
func (c comparer) quote(reported, given violation.Violation) string {
	text := reported.Message
	if reported.Source == violation.SCC || reported.Source == violation.PSP {
		for _, rule := range fielderror.Rules(reported.Source) {
			for _, said := range fielderror.ErrorsAbout(violation.Violation{Rule: rule.ID, Message: reported.Message}) {
				text = strings.Replace(text, said, readError(said).String(), 1)
			}
		}
		return text
	}
	index := slices.IndexFunc(c.messages, func(message triage.Message) bool { return message.Text == text })
	if index < 0 || !c.messages[index].Cut && !isByPolicy(reported) {
		return text
	}
	sure := []string{given.Message, fmt.Sprint(specsOf(reported, c.policies))}
	for i, line := range c.messages[index].Lines {
		if i == 0 || strings.Contains(line, path.Base(reported.Rule)) {
			sure = append(sure, line)
		}
	}
	known := triage.Letters(strings.Join(sure, ""))
	words := strings.Fields(text)
	for i, word := range words {
		if !strings.Contains(known, triage.Letters(word)) {
			words[i] = "..."
		}
	}
	return gapsPattern.ReplaceAllString(strings.Join(words, " "), "...")
}

// uncompared lists the policies of which a report has only the name.
func uncompared(reported []violation.Violation) (gaps []result.NotChecked) {
	for _, one := range reported {
		if isByPolicy(one) && len(triage.Sayings(one)) == 0 {
			gaps = append(gaps, result.NotChecked{Object: one.Name(), Reason: "the report lacks the policy's own message, so it may have refused for another reason"})
		}
	}
	return gaps
}

// withoutText returns a violation for a result's Missing. A ticket's text could contain anything.
func withoutText(one violation.Violation) violation.Violation {
	return violation.Violation{Source: one.Source, Rule: one.Rule, Containers: one.Containers}
}
