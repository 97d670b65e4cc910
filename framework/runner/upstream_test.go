package runner_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func describe(violations []violation.Violation) []string {
	var lines []string
	for _, v := range violations {
		lines = append(lines, v.String())
	}
	return lines
}

func TestTheLabelledWorkloadsAreRefusedAsLabelled(t *testing.T) {
	g := NewWithT(t)
	workloads, err := filepath.Glob(filepath.Join(testenv.Shared(t, "cases"), "*", "workload.yaml"))
	g.Expect(workloads, err).NotTo(BeEmpty())
	text := "apiVersion: gauntlet/v1\nkind: Scenario\nname: labelled\ncluster: {kubernetes: '1.30'}\ncases:\n"
	for _, path := range workloads {
		var label struct {
			Level      string          `json:"level"`
			Violations json.RawMessage `json:"violations"`
		}
		data, err := os.ReadFile(filepath.Join(filepath.Dir(path), "expected.json"))
		g.Expect(json.Unmarshal(data, &label), err).To(Succeed())
		text += fmt.Sprintf("  - {name: %s, cluster: {profile: %s}, deploy: [{manifest: %q}], expect: {violations: %s}}\n",
			filepath.Base(filepath.Dir(path)), label.Level, path, strings.ReplaceAll(string(label.Violations), "\n", " "))
	}
	dir := testenv.WriteFiles(t, map[string]string{"scenario.yaml": text})
	g.Expect(runPassing(t, dir, scenariofile.Overrides{})).To(HaveLen(len(workloads)))
}

func renderFleetChart(t *testing.T, version, values string) string {
	g := NewWithT(t)
	chart, err := loader.Load(testenv.Shared(t, "corpus", "fleet", "v"+version, "fleet-agent"))
	g.Expect(err).NotTo(HaveOccurred())
	given, err := common.ReadValues([]byte("{apiServerURL: 'https://rancher.invalid', token: t, tokenName: t, " + values + "}"))
	g.Expect(err).NotTo(HaveOccurred())
	all, err := util.ToRenderValuesWithSchemaValidation(chart, given,
		common.ReleaseOptions{Name: "fleet-agent", Namespace: "cattle-fleet-system"}, common.DefaultCapabilities, true)
	g.Expect(err).NotTo(HaveOccurred())
	files, err := engine.Render(chart, all)
	g.Expect(err).NotTo(HaveOccurred())
	// The charts up to 0.10 also have a hook Job, which an agent that Fleet's manager deploys does not.
	maps.DeleteFunc(files, func(_, text string) bool { return strings.Contains(text, "name: patch-fleet-sa") })
	return strings.Join(slices.Sorted(maps.Values(files)), "\n---\n")
}

func TestFleetAgentIsRefusedAsTheRealChartIs(t *testing.T) {
	variants := []struct{ version, values, chartValues string }{
		{"0.9.5", "", ""},
		{"0.9.5", "debug: true", "debug: true"},
		{"0.10.2", "", ""},
		{"0.10.2", "debug: true", "debug: true"},
		{"0.10.2", "hostNetwork: true", "fleetAgent: {hostNetwork: true}"},
		{"0.16.1", "", ""},
		{"0.16.1", "debug: true", "debug: true"},
		{"0.16.1", "disableSecurityContext: true", "disableSecurityContext: true"},
	}
	files := map[string]string{"scenario.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: fleet\ncluster: {kubernetes: '1.30'}\ncases:\n"}
	for i, variant := range variants {
		files[fmt.Sprintf("chart-%d.yaml", i)] = renderFleetChart(t, variant.version, variant.chartValues)
		files["scenario.yaml"] += fmt.Sprintf(`
  - {name: chart-%[1]d, deploy: [{manifest: chart-%[1]d.yaml, namespace: cattle-fleet-system}], expect: {state: admitted}}
  - {name: component-%[1]d, deploy: [{component: fleet-agent, version: %s, values: {%s}}], expect: {state: admitted}}`,
			i, variant.version, variant.values)
	}
	results := runPlan(t, planOf(t, testenv.WriteFiles(t, files), scenariofile.Overrides{}), localOptions(t))
	for i, variant := range variants {
		g := NewWithT(t)
		chart := results[fmt.Sprintf("chart-%d", i)]
		component := results[fmt.Sprintf("component-%d", i)]
		g.Expect([]result.State{chart.State, component.State}).To(HaveEach(result.Blocked), "%v: %s; %s", variant, chart.Reason, component.Reason)
		g.Expect(describe(component.Violations)).To(Equal(describe(chart.Violations)), "%v", variant)
	}
}
