package runner_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

func TestEachStepIsJudgedOnWhatFollowsIt(t *testing.T) {
	g := NewWithT(t)
	options := localOptions(t)
	options.Timeouts.Settle = 6 * time.Second
	results := runPlan(t, planOf(t, "steps.scenario.yaml", scenariofile.Overrides{}), options)
	g.Expect(results["deployed-again"]).To(end(result.Pass, ""))
	g.Expect(results["namespace-labelled-later"]).To(end(result.Pass, ""))
	g.Expect(results["broken-and-mended"]).To(And(
		end(result.Pass, ""), HaveField("Steps", HaveLen(4)), HaveField("State", result.Admitted), HaveField("Violations", HaveLen(1)),
	))
	for name, reason := range map[string]string{
		"wrong-old-pods-count":          "step 2 (patch): expected admitted, but was blocked",
		"wrong-old-refusal-counts":      "step 3 (patch): expected blocked, but was admitted",
		"wrong-absent-workload":         "there is no workload app/Deployment/agent",
		"wrong-replica-set":             "0 of 1 pods exist",
		"wrong-field":                   `"1" is not "2"`,
		"wrong-object":                  `"absent" not found`,
		"wrong-deleted-workload-counts": "nothing that was deployed makes a pod",
	} {
		g.Expect(results[name]).To(end(result.Fail, reason), name)
	}
}
