package result_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

func TestOnlyAFailureThatIsKnownIsExcused(t *testing.T) {
	passed := result.Result{}.Ended(result.Pass, "")
	for _, test := range []struct {
		verdict result.Verdict
		known   *result.KnownFailure
		want    result.Verdict
	}{
		{result.Fail, &result.KnownFailure{Standing: result.Excused}, result.Pass},
		{result.Fail, &result.KnownFailure{Standing: result.Expired}, result.Fail},
		{result.Fail, nil, result.Fail},
		{result.Error, &result.KnownFailure{Standing: result.Excused}, result.Error},
	} {
		other := result.Result{KnownFailure: test.known}.Ended(test.verdict, "")
		NewWithT(t).Expect(resultfile.New([]result.Result{passed, other}).Overall()).To(Equal(test.want))
	}
	for verdict, want := range map[result.Verdict]bool{result.Pass: true, result.Fail: true, result.Error: false, result.Skip: false} {
		NewWithT(t).Expect(result.Result{}.Ended(verdict, "").WasTested()).To(Equal(want))
	}
}

func TestACaseHasItsLastStepsVerdictAndItsLastObservedState(t *testing.T) {
	g := NewWithT(t)
	admitted := result.Step{Outcome: result.Outcome{Verdict: result.Pass, Observation: result.Observation{State: result.Admitted}}}
	wrong := result.Step{Action: "probe", Outcome: result.Outcome{Verdict: result.Fail, Observation: result.Observation{Reason: "no"}}}
	g.Expect(result.Summarize([]result.Step{admitted, wrong})).To(And(HaveField("Verdict", result.Fail), HaveField("State", result.Admitted), HaveField("Reason", "step 2 (probe): no")))
	g.Expect(result.Summarize([]result.Step{wrong}).Reason).To(Equal("no"))
	g.Expect(result.Summarize([]result.Step{admitted, admitted}).Reason).To(BeEmpty())
}

func TestAViolationIsLocatedAtItsContainerOrElseItsWorkload(t *testing.T) {
	r := result.Result{Locations: []result.Location{{Workload: "w", Line: 1}, {Workload: "w", Container: "a", Line: 2}, {Workload: "other", Container: "b", Line: 3}}}
	for container, line := range map[string]int{"a": 2, "b": 1} {
		NewWithT(t).Expect(r.Locate(violation.Violation{Workload: "w", Containers: []string{container}}).Line).To(Equal(line))
	}
}
