package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Conclusion is how a run ended, in the form for a headline.
type Conclusion struct {
	// Verdict is Pass only if nothing stands against the whole run.
	Verdict result.Verdict
	Text    string
	// Reasons are the objections that the results themselves do not show.
	Reasons []string
	// Record is set if the conclusion is a qualification's.
	Record *qualification.Record
}

// ConcludeRecord returns a qualification's decision.
func ConcludeRecord(record qualification.Record) Conclusion {
	conclusion := Conclusion{Verdict: result.Error, Text: "not qualified", Reasons: record.Objections, Record: &record}
	switch {
	case record.Qualified:
		conclusion.Verdict = result.Pass
		conclusion.Text = "qualified"
	case record.HasFailure():
		conclusion.Verdict = result.Fail
	}
	return conclusion
}

// Conclude says in a few words how a run ended. A part of a matrix cannot pass for the whole.
func Conclude(results resultfile.Results) Conclusion {
	conclusion := Conclusion{Verdict: results.Overall()}
	switch {
	case conclusion.Verdict == result.Fail:
		conclusion.Text = "failed"
	case results.IsPartial():
		conclusion.Verdict = result.Error
		conclusion.Text = fmt.Sprintf("incomplete, %d of %d cells", len(results.Results), results.Matrix.Cells)
	case conclusion.Verdict != result.Pass:
		conclusion.Text = "incomplete"
	case results.Count(result.Skip) > 0:
		conclusion.Text = "passed, with skips"
	default:
		conclusion.Text = "passed"
	}
	return conclusion
}

// Waived returns a text such as "2 exempt workloads, 1 gap", or "" if there are none. Each counts once, however many cases have it.
func Waived(results resultfile.Results) string {
	exempt := map[string]bool{}
	accepted := map[string]bool{}
	gaps := map[string]bool{}
	for _, r := range results.Results {
		for _, workload := range r.ExemptWorkloads() {
			exempt[workload] = true
		}
		for _, gap := range r.Accepted {
			accepted[gap.Object] = true
		}
		for _, gap := range r.Gaps {
			gaps[gap.Object] = true
		}
	}
	var counts []string
	for i, count := range []int{len(exempt), len(accepted), len(gaps)} {
		noun := []string{"exempt workload", "accepted gap", "gap"}[i]
		if count == 1 {
			counts = append(counts, "1 "+noun)
		} else if count > 1 {
			counts = append(counts, fmt.Sprintf("%d %ss", count, noun))
		}
	}
	return strings.Join(counts, ", ")
}

// Status is a finer verdict, which tells a known failure from a new one and a flaky pass from a clean one.
type Status string

const (
	statusFailed   Status = "fail"
	statusUntested Status = "error"
	statusSkipped  Status = "skip"
	statusKnown    Status = "known"
	statusFlaky    Status = "flaky"
	statusPassed   Status = "pass"
)

// StatusOf returns a result's status. An unknown verdict counts as an error.
func StatusOf(r result.Result) Status {
	switch {
	case r.IsExcused():
		return statusKnown
	case r.Verdict == result.Fail:
		return statusFailed
	case r.Verdict == result.Skip:
		return statusSkipped
	case r.Verdict != result.Pass:
		return statusUntested
	case r.Flaky:
		return statusFlaky
	default:
		return statusPassed
	}
}

// Tally is the results that have one status.
type Tally struct {
	Status Status `json:"status"`
	Symbol string `json:"symbol"`
	// Label reads well after a number.
	Label   string `json:"label"`
	Indexes []int  `json:"indexes,omitempty"`
}

// Tallies returns a tally for every status, the most urgent first. Each result is in exactly one.
func Tallies(results []result.Result) []Tally {
	tallies := []Tally{
		{Status: statusFailed, Symbol: "✗", Label: "failed"},
		{Status: statusUntested, Symbol: "!", Label: "could not be tested"},
		{Status: statusSkipped, Symbol: "○", Label: "skipped"},
		{Status: statusKnown, Symbol: "✗", Label: "failed as known"},
		{Status: statusFlaky, Symbol: "✓", Label: "passed on retry"},
		{Status: statusPassed, Symbol: "✓", Label: "passed"},
	}
	for i, r := range results {
		status := StatusOf(r)
		tally := &tallies[slices.IndexFunc(tallies, func(tally Tally) bool { return tally.Status == status })]
		tally.Indexes = append(tally.Indexes, i)
	}
	return tallies
}

// WhyNotPassed returns a result's reason, with the violations that it counts.
func WhyNotPassed(r result.Result) string {
	clauses := []string{r.Reason}
	rules := map[string][]string{}
	for _, one := range r.Unexpected {
		workload := cmp.Or(one.Workload, "the cluster")
		rules[workload] = append(rules[workload], string(one.Source)+"/"+one.Rule)
	}
	for _, workload := range slices.Sorted(maps.Keys(rules)) {
		clauses = append(clauses, workload+" breaks "+strings.Join(sorted.Set(rules[workload]), ", "))
	}
	for _, one := range r.Missing {
		clauses = append(clauses, one.String()+" did not happen")
	}
	return strings.Join(clauses, "; ")
}
