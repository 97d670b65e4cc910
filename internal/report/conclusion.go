package report

import (
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Conclusion is a run's decision, as a headline has it.
type Conclusion struct {
	// Verdict is Pass only if nothing stands against the whole run.
	Verdict result.Verdict
	Text    string
	// Reasons are the objections that the results themselves do not show.
	Reasons []string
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

// Waived counts what the passes do not vouch for, or is empty. Each workload and gap counts once, however many cases have it.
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
		if noun := []string{"exempt workload", "accepted gap", "gap"}[i]; count == 1 {
			counts = append(counts, "1 "+noun)
		} else if count > 1 {
			counts = append(counts, fmt.Sprintf("%d %ss", count, noun))
		}
	}
	return strings.Join(counts, ", ")
}
