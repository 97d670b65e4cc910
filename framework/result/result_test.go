package result

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

func TestOnlyAFailureThatIsKnownIsExcused(t *testing.T) {
	passed := Result{}.Ended(Pass, "")
	for _, test := range []struct {
		verdict Verdict
		known   *KnownFailure
		want    Verdict
	}{
		{Fail, &KnownFailure{Standing: Excused}, Pass},
		{Fail, &KnownFailure{Standing: Expired}, Fail},
		{Fail, nil, Fail},
		{Error, &KnownFailure{Standing: Excused}, Error},
	} {
		other := Result{KnownFailure: test.known}.Ended(test.verdict, "")
		NewWithT(t).Expect(New([]Result{passed, other}).Overall()).To(Equal(test.want))
	}
	for verdict, want := range map[Verdict]bool{Pass: true, Fail: true, Error: false, Skip: false} {
		NewWithT(t).Expect(Result{}.Ended(verdict, "").WasTested()).To(Equal(want))
	}
}

func TestACaseHasItsLastStepsVerdictAndItsLastObservedState(t *testing.T) {
	g := NewWithT(t)
	admitted := Step{Outcome: Outcome{Verdict: Pass, Observation: Observation{State: Admitted}}}
	wrong := Step{Action: "probe", Outcome: Outcome{Verdict: Fail, Observation: Observation{Reason: "no"}}}
	g.Expect(Summarize([]Step{admitted, wrong})).To(And(HaveField("Verdict", Fail), HaveField("State", Admitted), HaveField("Reason", "step 2 (probe): no")))
	g.Expect(Summarize([]Step{wrong}).Reason).To(Equal("no"))
	g.Expect(Summarize([]Step{admitted, admitted}).Reason).To(BeEmpty())
}

func TestAViolationIsLocatedAtItsContainerOrElseItsWorkload(t *testing.T) {
	r := Result{Locations: []Location{{Workload: "w", Line: 1}, {Workload: "w", Container: "a", Line: 2}, {Workload: "other", Container: "b", Line: 3}}}
	for container, line := range map[string]int{"a": 2, "b": 1} {
		NewWithT(t).Expect(r.Locate(violation.Violation{Workload: "w", Containers: []string{container}}).Line).To(Equal(line))
	}
}
