package runner_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
)

// A pod is sent milliseconds after its policy, which the server takes up to a second to enforce or to forget.
func TestPoliciesAreInForceForTheirCaseAlone(t *testing.T) {
	g := NewWithT(t)
	planned := planOf(t, "vap.scenario.yaml", scenariofile.Overrides{})
	for _, group := range planned.Groups {
		for _, c := range group.Cases {
			g.Expect(planner.FootprintOf(c).Whole).To(Equal(!slices.Contains([]string{"in-the-profile", "met", "hidden"}, c.Name)), c.Name)
		}
	}
	results := runPlan(t, planned, localOptions(t))
	g.Expect(results).To(HaveEach(end(result.Pass, "")))
	g.Expect(results["deployed"].NotChecked).To(BeEmpty())
	g.Expect(results["idle"].Accepted).To(ConsistOf(HaveField("Reason", ContainSubstring("there is no policy of the name"))))
	g.Expect(results["idle"].NotChecked).To(ConsistOf(
		HaveField("Reason", HavePrefix(`the server has no resource "pod" `)), HaveField("Reason", HavePrefix("the namespaces and CRDs of its step")),
		HaveField("Reason", HavePrefix("no policyName")), HaveField("Reason", HavePrefix("no policyName")),
	))
	for _, name := range []string{"deployed", "in-the-profile"} {
		g.Expect(results[name].Controls).To(ContainElement(HaveField("Name", "admission policies are in force")))
	}
	g.Expect(results["hidden"].Workloads).To(HaveExactElements(HaveField("NotReached", Equal([]violation.Source{violation.VAP}))))
}
