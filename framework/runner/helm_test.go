package runner_test

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func fetchFrom(t *testing.T) func(asset.File) ([]byte, error) {
	return func(file asset.File) ([]byte, error) { return testenv.Assets(t).File(t.Context(), file) }
}

// chartTest is a case that installs the chart in testdata with some values. NS stands for its namespace.
type chartTest struct {
	values, rest string
	want         OmegaMatcher
}

func runChartTests(t *testing.T, options runner.Options, chart string, tests map[string]chartTest) {
	text := fmt.Sprintf("apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncluster: {profile: baseline}\ndeploy: [{name: app, chart: %q}]\ncases:\n", chart)
	for name, test := range tests {
		text += fmt.Sprintf("  - {name: %s, deploy: [{name: app, namespace: %[1]s, values: {%s}}], %s}\n", name, test.values, strings.ReplaceAll(test.rest, "NS", name))
	}
	planned := planFor(t, options.Provider, testenv.WriteFiles(t, map[string]string{"s.yaml": text}), scenariofile.Overrides{})
	results := runPlan(t, planned, options)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(results[name]).To(test.want, report.Text{}.Result(results[name]))
		})
	}
}

func workloads(ids ...string) OmegaMatcher {
	return WithTransform(func(r result.Result) (found []string) {
		for _, workload := range r.Workloads {
			found = append(found, workload.Workload[strings.Index(workload.Workload, "/")+1:]+" "+string(workload.State))
		}
		return found
	}, ConsistOf(ids))
}

const (
	admitted = "expect: {state: admitted}"
	hostPID  = "expect: {violations: [{source: psa, rule: hostNamespaces}]}"
)

func TestHelmsHooksAreJudgedForAdmissionAndNotAwaited(t *testing.T) {
	passes := end(result.Pass, "")
	fact := func(field, value string) string {
		return fmt.Sprintf("{probe: {object: NS/ConfigMap/facts, field: .data.%s, equals: '%s', timeout: 1s}}", field, value)
	}
	runChartTests(t, localOptions(t), testenv.Root("framework", "runner", "testdata", "hooked"), map[string]chartTest{
		"hooks": {
			"hooks: {pre-install: {}, post-install: {pod: true}, pre-upgrade: {hostPID: true}, test: {hostPID: true}}, kind: Gadget",
			"acceptUnchecked: [Gadget], " + hostPID,
			And(passes, HaveField("Accepted", ConsistOf(HaveField("Object", "hooks/Gadget/custom"))), workloads(
				"Job/pre-install admitted", "Pod/post-install admitted", "Deployment/web admitted", "Job/pre-upgrade blocked", "Job/test blocked")),
		},
		"all-refused": {
			"hooks: {pre-install: {hostPID: true}, post-install: {pod: true, hostPID: true}}, web: {hostPID: true}", hostPID,
			And(passes, workloads("Job/pre-install blocked", "Pod/post-install blocked", "Deployment/web blocked")),
		},
		"refused-hook": {"hooks: {post-install: {hostPID: true}}", admitted, end(result.Fail, "expected admitted, but was blocked")},
		"unjudged":     {"hooks: {pre-install: {hostPID: true}}", "steps: [{" + admitted + "}]", end(result.Fail, "expected admitted, but was blocked")},
		"not-mended": {
			"hooks: {pre-install: {hostPID: true}}", hostPID + ", steps: [{" + admitted + "}]",
			end(result.Fail, "not-mended/Release/app: it failed, because its hook not-mended/Job/pre-install was blocked"),
		},
		"unchanged": {"hooks: {pre-install: {hostPID: true}}", hostPID + ", steps: [{deploy: [{name: app}], " + hostPID + "}]", passes},
		"mended": {
			"hooks: {pre-install: {hostPID: true}}", hostPID + ", steps: [{deploy: [{name: app, values: {hooks: {pre-install: {hostPID: false}}}}], " + admitted + "}]",
			And(passes, workloads("Job/pre-install admitted", "Deployment/web admitted")),
		},
		"upgrade": {
			"hooks: {pre-upgrade: {}}, extra: true",
			admitted + ", steps: [" + fact("release", "app 1 false") + ", " + fact("hasExtra", "false") +
				", {deploy: [{name: app, values: {extra: false, web: {hostPID: true}}}], " + hostPID + "}, " + fact("release", "app 2 true") + ", " + fact("hasExtra", "true") +
				", {deploy: [{name: app, values: {extra: false}}], " + admitted + "}, " + fact("hasExtra", "false") + "]",
			And(passes, workloads("Job/pre-upgrade admitted", "Deployment/web admitted")),
		},
		"uninstall": {
			"hooks: {pre-delete: {}, post-delete: {hostPID: true}}",
			admitted + ", steps: [{uninstall: app, " + hostPID + "}]",
			And(passes, workloads("Job/pre-delete admitted", "Job/post-delete blocked")),
		},
		"reinstall":    {"", admitted + ", steps: [{uninstall: app}, {deploy: [{name: app}], " + admitted + "}, " + fact("release", "app 1 false") + "]", passes},
		"unknown-kind": {"kind: Gizmo", admitted, end(result.Fail, `no matches for kind "Gizmo"`)},
	})
}

// Whether the expectation is met does not matter here, only that every object went in and every workload was judged.
func TestNightlyEveryChartAndKustomizationOfTheCorpusIsJudged(t *testing.T) {
	g := NewWithT(t)
	corpus := testenv.Shared(t, "corpus")
	settings := map[string]string{
		"fleet-agent": "release: fleet-agent, namespace: cattle-fleet-system, values: {apiServerURL: 'https://rancher.invalid', token: t, tokenName: t}",
		"rancher":     "namespace: cattle-system, values: {hostname: rancher.invalid, tls: external}",
	}
	// The names of those that restricted admits.
	compliant := []string{
		"gatekeeper-v3.17.0-chart", "gatekeeper-v3.23.0-chart", "workloads-cert-manager-v1.21.1-chart", "workloads-metrics-server-v0.9.0", "workloads-flux-source-controller-v1.9.1",
	}
	var names []string
	text := "apiVersion: gauntlet/v1\nkind: Scenario\nname: corpus\ncases:\n"
	for _, file := range slices.Sorted(maps.Keys(testenv.ReadFiles(t, corpus))) {
		dir, base := path.Split(file)
		name := strings.ReplaceAll(path.Clean(dir), "/", "-")
		full := filepath.Join(corpus, dir)
		var entries string
		switch {
		case base == "kustomization.yaml":
			entries = fmt.Sprintf("{kustomize: %q, namespace: app}", full)
		// These are installed with the chart that needs them.
		case base != "Chart.yaml", strings.Contains(dir, "/charts/"), path.Base(dir) == "fleet-crd":
			continue
		case path.Base(dir) == "fleet":
			entries = fmt.Sprintf("{component: fleet, version: %s}", path.Base(path.Dir(path.Clean(dir))))
		case strings.HasPrefix(dir, "rancher/"):
			files := testenv.ReadFiles(t, full)
			files[base] = strings.NewReplacer("%VERSION%", "2.15.0", "%APP_VERSION%", "v2.15.0").Replace(files[base])
			entries = fmt.Sprintf("{chart: %q, %s}", testenv.WriteFiles(t, files), settings["rancher"])
		default:
			entries = fmt.Sprintf("{chart: %q, %s}", full, cmp.Or(settings[path.Base(dir)], "namespace: app"))
		}
		names = append(names, name)
		text += fmt.Sprintf("  - {name: %s, deploy: [%s], expect: {state: admitted}}\n", name, entries)
	}
	g.Expect(names).To(ContainElements(compliant))
	results := runPlan(t, planOf(t, testenv.WriteFiles(t, map[string]string{"s.yaml": text}), scenariofile.Overrides{Fetch: fetchFrom(t)}), localOptions(t))
	for _, name := range names {
		want := And(HaveField("State", result.Blocked), HaveField("Violations", HaveEach(HaveField("Source", violation.PSA))))
		if slices.Contains(compliant, name) {
			want = end(result.Pass, "")
		}
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(results[name]).To(want, report.Text{}.Result(results[name])) })
	}
}
