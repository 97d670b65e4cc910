package runner_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func readFile(t *testing.T, parts ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(parts...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// The built-in scenario's own expectations judge upstream's manifests. The older one needs APIs that 1.22 removed.
func TestGatekeepersRealManifestsMeetTheSCCsAsOurOwnDo(t *testing.T) {
	g := NewWithT(t)
	builtIn := testenv.Root("scenarios", "gatekeeper-openshift-scc")
	dir := testenv.WriteFiles(t, map[string]string{
		"gatekeeper-3.1.yaml":  readFile(t, testenv.Shared(t, "corpus", "gatekeeper", "v3.1.0-rc.1", "gatekeeper.yaml")),
		"gatekeeper-3.23.yaml": readFile(t, testenv.Shared(t, "corpus", "gatekeeper", "v3.23.0", "gatekeeper.yaml")),
		"reported-range.yaml":  readFile(t, builtIn, "reported-range.yaml"),
		"use-nonroot-v2.yaml":  readFile(t, builtIn, "use-nonroot-v2.yaml"),
		"scenario.yaml": strings.NewReplacer(`kubernetes: "1.30"`, `kubernetes: "1.21"`, "{profile: openshift-4}", "{profile: openshift-4, kubernetes: '1.30'}").
			Replace(readFile(t, builtIn, "scenario.yaml")),
	})
	results := runPlan(t, planOf(t, dir, scenariofile.Overrides{}), localOptions(t))
	g.Expect(results).To(And(HaveLen(8), HaveEach(end(result.Pass, "")), HaveEach(HaveField("Modelled", Equal([]string{"scc"})))))
	g.Expect(results["as-reported"].Kubernetes).To(HavePrefix("1.21."))

	report := strings.Join(strings.Fields(readFile(t, testenv.Shared(t, "reports", "gatekeeper-790.txt"))), " ")
	message := regexp.MustCompile(`message: 'pods "gatekeeper-controller-manager-\w+-"( is forbidden: [^']+)'`).FindStringSubmatch(report)[1]
	g.Expect(results["as-reported"].Violations).To(And(HaveLen(4), HaveEach(
		HaveField("Message", MatchRegexp(`^Error creating: pods "gatekeeper-[a-z-]+-\w+-"`+regexp.QuoteMeta(message)+"$")),
	)))
}

func TestSCCsAreObjectsOfTheCluster(t *testing.T) {
	g := NewWithT(t)
	results := runPlan(t, planOf(t, "scc.scenario.yaml", scenariofile.Overrides{}), localOptions(t))
	for name, want := range map[string]string{"malformed-scc": `runAsUser.type: Unsupported value: "Any"`, "malformed-range": "sa.scc.uid-range]: Invalid value"} {
		g.Expect(results[name]).To(end(result.Fail, want))
		delete(results, name)
	}
	g.Expect(results).To(HaveEach(end(result.Pass, "")))
	g.Expect(results["refused"].Workloads).To(HaveExactElements(HaveField("NotReached", Equal([]violation.Source{violation.PSA}))))
	g.Expect(results["filled-in"].Exempted).To(BeEmpty())
	g.Expect(describe(results["exempt"].Exempted)).To(Equal([]string{"scc/runAsUser on free/StatefulSet/w"}))
}
