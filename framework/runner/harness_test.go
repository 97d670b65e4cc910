package runner_test

import (
	"path/filepath"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

func localOptions(t *testing.T) runner.Options {
	return runner.Options{Provider: local.Provider{Assets: testenv.Assets(t)}, Artifacts: t.TempDir(), Scratch: t.TempDir()}
}

// planOf plans a scenario in testdata, or one at an absolute path.
func planOf(t *testing.T, selector string, overrides scenariofile.Overrides) planner.Plan {
	t.Helper()
	return planFor(t, local.Provider{}, selector, overrides)
}

func planFor(t *testing.T, provider planner.Describable, selector string, overrides scenariofile.Overrides) planner.Plan {
	t.Helper()
	g := NewWithT(t)
	if !filepath.IsAbs(selector) {
		selector = filepath.Join("testdata", selector)
	}
	scenarios, err := scenariofile.Select(nil, []string{selector})
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := scenariofile.Resolve(scenarios, overrides)
	g.Expect(err).NotTo(HaveOccurred())
	planned, err := planner.Make(cases, planner.Describe(t.Context(), provider))
	g.Expect(err).NotTo(HaveOccurred())
	return planned
}

// runPlan returns the results by the name of the case.
func runPlan(t *testing.T, planned planner.Plan, options runner.Options) map[string]result.Result {
	t.Helper()
	var mutex sync.Mutex
	results := map[string]result.Result{}
	for _, group := range planned.Groups {
		err := runner.RunGroup(t.Context(), group, options, func(outcome result.Result) {
			mutex.Lock()
			defer mutex.Unlock()
			results[outcome.Case] = outcome
		})
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
	}
	NewWithT(t).Expect(results).To(HaveLen(len(planned.Results)))
	NewWithT(t).Expect(testenv.ProcessesIn(options.Scratch)).To(BeEmpty())
	return results
}

// runPassing fails the test unless every case passes, on one cluster for each group.
func runPassing(t *testing.T, selector string, overrides scenariofile.Overrides) map[string]result.Result {
	t.Helper()
	options := localOptions(t)
	planned := planOf(t, selector, overrides)
	results := runPlan(t, planned, options)
	for _, outcome := range results {
		if passed, _ := suites.Pass().Match(outcome); !passed {
			t.Error(report.Text{}.Result(outcome))
		}
	}
	NewWithT(t).Expect(clustersStarted(options)).To(HaveLen(len(planned.Groups)), "a cluster was discarded")
	return results
}

func clustersStarted(options runner.Options) ([]string, error) {
	return filepath.Glob(filepath.Join(options.Artifacts, "clusters", "*", "*", "kube-apiserver.log"))
}

func end(verdict result.Verdict, reason string) types.GomegaMatcher {
	return WithTransform(func(r result.Result) string { return string(r.Verdict) + ": " + r.Reason },
		And(HavePrefix(string(verdict)+": "), ContainSubstring(reason)))
}
