package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

// Reply writes the answer to a ticket, from the results of its reproduction. It quotes no message, since one may hold anything.
func Reply(out io.Writer, results []result.Result) error {
	var parts []string
	for _, r := range results {
		parts = append(parts, strings.Join(slices.Concat(replyCause(r), replyOutcome(r), replyFix(r), replyCommand(r)), "\n\n")+"\n")
	}
	_, err := io.WriteString(out, new(secret.Set).Hide(strings.Join(parts, "\n---\n\n")))
	return err
}

// sentence is codeSpan for a text that is mostly gauntlet's own words: only a word that Markdown could act on goes in backticks.
func sentence(text string) string {
	words := strings.Fields(strings.ReplaceAll(Printable(text), "`", ""))
	for i, one := range words {
		if bare := strings.TrimRight(one, ".,;:"); strings.ContainsAny(bare, `\*_[]<>&#@:~|/!$=`) || referencePattern.MatchString(bare) {
			words[i] = codeSpan(bare) + one[len(bare):]
		}
	}
	return strings.Join(words, " ")
}

func replyCause(r result.Result) []string {
	causes := r.Violations
	if r.Verdict != result.Pass {
		causes = r.Missing
	}
	var lines []string
	for _, one := range causes {
		lines = append(lines, sentence(rules.Explain(one))+" ("+quote(one.Name())+")")
	}
	if lines = sorted.Set(lines); len(lines) > 1 {
		return []string{"**Causes.**", "- " + strings.Join(lines, "\n- ")}
	} else if len(lines) == 1 {
		return []string{"**Cause.** " + lines[0]}
	}
	return nil
}

func replyOutcome(r result.Result) []string {
	where := fmt.Sprintf("Kubernetes %s with the profile %s, on the provider %s", word(r.Kubernetes), word(strings.Join(r.Profiles, "+")), word(r.Provider))
	if len(r.Modelled) > 0 {
		where += ". These parts were modelled and not run: " + sentence(strings.Join(r.Modelled, ", "))
	}
	switch r.Verdict {
	case result.Pass:
		paragraphs := []string{"**Reproduced** on " + where + "."}
		for _, note := range r.NotChecked {
			paragraphs = append(paragraphs, "Not checked: "+sentence(note.Object+": "+note.Reason)+".")
		}
		return paragraphs
	case result.Fail:
		return []string{"**Not reproduced.** The attempt on " + where + " gave something else."}
	default:
		reason, _, _ := strings.Cut(r.Reason, "\n")
		return []string{"**Not tried.** " + sentence(reason) + "."}
	}
}

func replyFix(r result.Result) []string {
	if r.Fix == nil || r.Verdict != result.Pass {
		return nil
	}
	var lines []string
	state := r.Fix.State
	switch values := r.Fix.Values; {
	case values != nil && len(values.Fixed) > 0 && len(values.Unfixed) == 0:
		state = values.State
		for _, value := range values.Values {
			lines = append(lines, "- Set the chart's value "+codeSpan(value.Key)+" to "+codeSpan(string(value.Value))+".")
		}
		for _, change := range r.Fix.Changes {
			if change.Kind == result.SecurityContext {
				lines = append(lines, "- For "+codeSpan(change.Object)+", that gives away: "+sentence(change.GivesAway))
			}
		}
	case r.Fix.Verdict == result.Pass:
		for _, change := range r.Fix.Changes {
			lines = append(lines, "- For "+sentence(change.Object+", "+change.Summary)+". What that gives away: "+sentence(change.GivesAway))
		}
	case r.Fix.Verdict == result.Fail:
		return []string{"**No fix** was found that works."}
	default:
		return []string{"**No fix** could be tried here."}
	}
	return []string{"**Fix.** We tried it, and the workload was " + seen(state, r.Provider).text + ".", strings.Join(lines, "\n")}
}

func replyCommand(r result.Result) []string {
	if len(r.Rerun) == 0 || r.Verdict != result.Pass {
		return nil
	}
	return []string{"To see it again:", "    " + OneLine(shellescape.QuoteCommand(r.Rerun))}
}
