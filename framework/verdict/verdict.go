package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Judge passes an observation only if it has the expected state and exactly the expected violations.
func Judge(expected Expectation, observed result.Observation) result.Outcome {
	outcome := result.Outcome{Verdict: result.Pass, Observation: observed}
	outcome.Missing, outcome.Unexpected = compare(expected.Violations, observed.Violations)
	outcome.MissingWarnings, outcome.UnexpectedWarnings = compareWarnings(expected.Warnings, observed.Warnings)

	reasons := slices.Concat(
		stateMismatch(expected.WantedState(), observed),
		absentWorkloads(expected.Workloads, observed.Workloads),
		counted(outcome.Missing, "missing violation"),
		counted(outcome.Unexpected, "unexpected violation"),
		counted(outcome.MissingWarnings, "missing warning"),
		counted(outcome.UnexpectedWarnings, "unexpected warning"),
	)
	if len(reasons) > 0 {
		outcome.Verdict = result.Fail
		outcome.Reason = strings.Join(reasons, "; ")
	}
	return outcome
}

// compareWarnings is exact for warnings about a policy. Other notices, such as deprecations, come and go with the
// server's version, so they count only when named, or when no warning at all is allowed.
func compareWarnings(entries, observed []violation.Violation) (missing, unexpected []violation.Violation) {
	if entries == nil {
		return nil, nil
	}
	missing, unexpected = compare(entries, observed)
	if len(entries) > 0 {
		unexpected = slices.DeleteFunc(unexpected, func(w violation.Violation) bool { return w.Source == "" })
	}
	return missing, unexpected
}

func stateMismatch(wanted result.State, observed result.Observation) []string {
	switch {
	case observed.State == result.Stuck:
		return []string{"stuck: " + observed.Reason}
	case observed.State == wanted, observed.State == result.Ready && wanted == result.Admitted:
		return nil
	default:
		return []string{fmt.Sprintf("expected %s, but was %s", wanted, observed.State)}
	}
}

func absentWorkloads(expected []string, observed []result.Workload) []string {
	var reasons []string
	for _, id := range expected {
		if !slices.ContainsFunc(observed, func(workload result.Workload) bool { return workload.Workload == id }) {
			reasons = append(reasons, "there is no workload "+id)
		}
	}
	return reasons
}

func counted(list []violation.Violation, noun string) []string {
	switch len(list) {
	case 0:
		return nil
	case 1:
		return []string{"1 " + noun}
	default:
		return []string{fmt.Sprintf("%d %ss", len(list), noun)}
	}
}

// JudgeWithoutExpectation judges a step that has no expectation. The step fails on a violation that no earlier step saw and that the next
// expectation does not list.
func JudgeWithoutExpectation(observed result.Observation, seen []violation.Violation, next Expectation) result.Outcome {
	known := map[string]bool{}
	for _, one := range seen {
		known[one.String()] = true
	}
	_, unexpected := compare(next.Violations, observed.Violations)
	unexpected = slices.DeleteFunc(unexpected, func(one violation.Violation) bool { return known[one.String()] })
	if len(unexpected) == 0 {
		return result.Outcome{Verdict: result.Pass, Observation: result.Observation{Exempted: observed.Exempted}}
	}
	var names []string
	for _, one := range unexpected {
		names = append(names, one.Name()+" on "+one.Workload)
	}
	observed.Reason = "the step has no expect, and there was a refusal: " + joinShort(names, ", ")
	return result.Outcome{Verdict: result.Fail, Observation: observed, Difference: result.Difference{Unexpected: unexpected}}
}

// Ending is what decides a case's verdict, other than the outcomes of its steps.
type Ending struct {
	// Fault is why the case could not finish. IsSkip makes that a skip instead of an error, and needs Fault to be set.
	Fault       error
	IsSkip      bool
	NotChecked  []result.NotChecked
	Gaps        []result.Gap
	Acceptances []Acceptance
}

// Decide gives a case its verdict.
func Decide(r result.Result, ending Ending) result.Result {
	if len(r.Steps) > 0 {
		r.Outcome = result.Summarize(r.Steps)
	}
	r.NotChecked = slices.Concat(ending.NotChecked, r.NotChecked)
	switch {
	case ending.IsSkip:
		r = r.Ended(result.Skip, ending.Fault.Error())
	case ending.Fault != nil:
		r = r.Ended(result.Error, ending.Fault.Error())
	}
	return AddGaps(r, ending.Gaps, ending.Acceptances)
}
