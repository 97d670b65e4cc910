package fix

import "github.com/gauntlet-e2e/gauntlet/framework/result"

// Outcome says what became of the case that had the changes.
func Outcome(changes []result.Change, tried result.Result) *result.Fix {
	return &result.Fix{Changes: changes, Verdict: tried.Verdict, State: tried.State, Reason: tried.Reason, Violations: tried.Violations, Modelled: tried.Modelled}
}
