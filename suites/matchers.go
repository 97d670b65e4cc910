package suites

import (
	"fmt"

	"github.com/onsi/gomega/types"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Pass succeeds for a result.Result whose verdict is a pass.
func Pass() types.GomegaMatcher {
	return resultMatcher{judge: func(r result.Result) result.Result { return r }}
}

// BeAdmitted succeeds for a result.Result whose workloads all got their pods, whatever its case expected.
func BeAdmitted() types.GomegaMatcher {
	return meet(verdict.Expectation{State: result.Admitted})
}

// BeReady succeeds for a result.Result whose pods all ran and stayed up. It is an error for one whose pods were only admitted, as on a provider with no nodes.
func BeReady() types.GomegaMatcher {
	ready := meet(verdict.Expectation{State: result.Ready})
	return resultMatcher{judge: func(r result.Result) result.Result {
		if r.State == result.Admitted {
			return r.Ended(result.Skip, "its pods were admitted and not run; that takes a provider with nodes")
		}
		return ready.judge(r)
	}}
}

// BeBlockedBy succeeds for a result.Result with exactly these violations, whatever its case expected.
// They are matched as a scenario's are.
func BeBlockedBy(violations ...violation.Violation) types.GomegaMatcher {
	return meet(verdict.Expectation{Violations: violations})
}

func meet(expectation verdict.Expectation) resultMatcher {
	return resultMatcher{judge: func(r result.Result) result.Result {
		r.Outcome = verdict.Judge(expectation, r.Observation)
		return verdict.AddGaps(r, nil, nil)
	}}
}

type resultMatcher struct {
	judge func(result.Result) result.Result
}

// Match is an error for a case that was not tested, so that a negated matcher does not succeed on it either.
func (m resultMatcher) Match(actual any) (bool, error) {
	r, ok := actual.(result.Result)
	if !ok {
		return false, fmt.Errorf("expected a result.Result, but got %T", actual)
	}
	if r.WasTested() {
		r = m.judge(r)
	}
	if !r.WasTested() {
		return false, fmt.Errorf("the case was not tested:\n%s", report.Text{}.Result(r))
	}
	return r.Verdict == result.Pass, nil
}

func (m resultMatcher) FailureMessage(actual any) string {
	r, _ := actual.(result.Result)
	// With causes, the text would not say which violations are missing or unexpected.
	r.Causes = nil
	return report.Text{}.Result(m.judge(r))
}

func (m resultMatcher) NegatedFailureMessage(actual any) string {
	return "expected no match, but got:\n" + m.FailureMessage(actual)
}
