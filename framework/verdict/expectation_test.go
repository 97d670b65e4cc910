package verdict

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

func TestOnlyReadinessAndWhatANodeRefusesNeedRunningPods(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Expectation{State: result.Ready}.NeedsRunningPods()).To(BeTrue())
	for source, needs := range map[violation.Source]bool{violation.Kubelet: true, violation.Runtime: true, violation.SELinux: true, violation.PSA: false} {
		g.Expect(Expectation{Violations: []violation.Violation{{Source: source}}}.NeedsRunningPods()).To(Equal(needs), source)
	}
}

func TestANamedWorkloadMustBeThere(t *testing.T) {
	observed := result.Observation{State: result.Ready, Workloads: []result.Workload{{Workload: "a"}}}
	for name, want := range map[string]result.Verdict{"a": result.Pass, "b": result.Fail} {
		NewWithT(t).Expect(Judge(Expectation{State: result.Ready, Workloads: []string{name}}, observed).Verdict).To(Equal(want), name)
	}
}

func TestAnEntryThatIsPartlyGivenMatchesNoMoreThanItSays(t *testing.T) {
	policy := violation.Violation{Source: violation.VAP, Rule: "p", Message: "some text"}
	for _, test := range []struct {
		entry violation.Violation
		want  result.Verdict
	}{
		{violation.Violation{Message: "text"}, result.Pass},
		{violation.Violation{Source: violation.PSA, Message: "text"}, result.Fail},
		{violation.Violation{Rule: "other", Message: "text"}, result.Fail},
		{violation.Violation{Source: violation.VAP, Rule: "p", Enforced: new(true)}, result.Fail},
	} {
		expected := Expectation{State: result.Admitted, Warnings: []violation.Violation{test.entry}}
		NewWithT(t).Expect(Judge(expected, result.Observation{State: result.Admitted, Warnings: []violation.Violation{policy}}).Verdict).To(Equal(test.want), test.entry.String())
	}
}
