package result

import (
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Summarize gives a case's outcome from those of the steps that ran, of which only the last can have failed.
// The state is the last that was observed, and the violations and warnings are those of every step.
func Summarize(steps []Step) Outcome {
	last := steps[len(steps)-1]
	summary := Outcome{Verdict: last.Verdict, Difference: last.Difference, Observation: Observation{Reason: last.Reason}}
	if last.Verdict != Pass && len(steps) > 1 {
		summary.Reason = fmt.Sprintf("step %d (%s): %s", len(steps), last.Action, last.Reason)
	}
	for _, step := range steps {
		if step.State != "" {
			summary.State = step.State
			summary.Workloads = step.Workloads
			summary.Exempted = step.Exempted
			summary.NotChecked = step.NotChecked
		} else if len(step.Exempted) > 0 {
			summary.Exempted = violation.Set(slices.Concat(summary.Exempted, step.Exempted))
		}
		summary.Violations = violation.Set(slices.Concat(summary.Violations, step.Violations))
		summary.Warnings = violation.Set(slices.Concat(summary.Warnings, step.Warnings))
	}
	return summary
}
