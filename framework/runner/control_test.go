package runner_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// sabotaged starts a real cluster that is not quite the one that was asked for.
type sabotaged struct {
	cluster.Provider
	change func(*cluster.Spec)
}

func (s sabotaged) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	s.change(&spec)
	return s.Provider.Start(ctx, spec)
}

func inAdmissionConfig(old, replacement string) func(*cluster.Spec) {
	return func(spec *cluster.Spec) {
		spec.Profile.AdmissionConfig = strings.Replace(spec.Profile.AdmissionConfig, old, replacement, 1)
	}
}

func TestEachLevelHasAControlThatRefusesAndOneThatAllows(t *testing.T) {
	for _, outcome := range runPassing(t, "levels.scenario.yaml", scenariofile.Overrides{}) {
		NewWithT(t).Expect(outcome.Controls).To(And(
			HaveEach(HaveField("Verdict", result.Pass)),
			ContainElements(HaveField("Message", ContainSubstring("is forbidden")), HaveField("Message", "admitted")),
		))
	}
}

// Every one of these cases expects to be admitted, and would be.
func TestHardeningThatIsSilentlyOffIsAnError(t *testing.T) {
	const baseline = "{kubernetes: '1.30', profile: baseline}"
	for name, test := range map[string]struct {
		cluster string
		change  func(*cluster.Spec)
		reason  string
	}{
		"no admission file": {baseline, func(spec *cluster.Spec) { spec.Profile.AdmissionConfig = "" }, "the hardening is off"},
		"an older policy":   {baseline, inAdmissionConfig("enforce-version: latest", "enforce-version: v1.0"), "should be baseline:latest"},
		"no warnings":       {baseline, inAdmissionConfig("warn: baseline", "warn: privileged"), "should warn"},
		"a stray exemption": {baseline, inAdmissionConfig("- kube-system", "- kube-system\n      - app"), `"psa holds in namespace app" failed`},
		"no PSP plugin": {
			"{kubernetes: '1.24', profile: rke2-cis}", func(spec *cluster.Spec) { spec.Profile.PSP = nil }, `"psp refuses a privileged pod" failed`,
		},
		"no SCC admission": {
			"{kubernetes: '1.30', profile: openshift-4}", func(spec *cluster.Spec) { spec.Profile.OpenShift = nil }, `"scc refuses a privileged pod" failed`,
		},
		"another version":            {baseline, func(spec *cluster.Spec) { spec.Kubernetes = release.V(1, 25, 3) }, "not the 1.30.3 that was asked for"},
		"a server that cannot start": {baseline, inAdmissionConfig("enforce: baseline", "enforce: bogus"), "enforce: must be one of"},
	} {
		t.Run(name, func(t *testing.T) {
			options := localOptions(t)
			options.Provider = sabotaged{options.Provider, test.change}
			options.Timeouts.CatchUp = 2 * time.Second
			path := writeScenario(t, test.cluster, map[string]string{"app": workload("Job", "", "")})
			NewWithT(t).Expect(runPlan(t, planOf(t, path, scenariofile.Overrides{}), options)["app"]).To(end(result.Error, test.reason))
		})
	}
}

func TestAControllerManagerThatDiesOrHangsIsAnError(t *testing.T) {
	for signal, reason := range map[syscall.Signal]string{
		syscall.SIGKILL: "kube-controller-manager ended (signal: killed)",
		syscall.SIGSTOP: `the control "the controllers are at work" failed`,
	} {
		t.Run(signal.String(), func(t *testing.T) {
			g := NewWithT(t)
			options := localOptions(t)
			options.Timeouts.Settle = time.Second
			options.Timeouts.CatchUp = 2 * time.Second
			// The namespace exists already, so the case gets as far as waiting for a pod.
			path := writeScenario(t, "{kubernetes: '1.30', profile: baseline}", map[string]string{"default": workload("Job", "", "")})
			group := planOf(t, path, scenariofile.Overrides{}).Groups[0]
			session, err := runner.Open(t.Context(), group, options)
			g.Expect(err).NotTo(HaveOccurred())
			t.Cleanup(func() { g.Expect(session.Close(t.Context())).To(Succeed()) })

			id := testenv.FindProcess(options.Scratch, "kube-controller-manager")
			g.Expect(id).To(BeNumerically(">", 0))
			g.Expect(syscall.Kill(id, signal)).To(Succeed())
			outcome, cleanUp := session.Run(t.Context(), group.Cases[0])
			g.Expect(outcome).To(end(result.Error, reason))
			g.Expect(cleanUp(t.Context())).NotTo(Succeed())
		})
	}
}

func TestACaseThatChangesWhatWasThereCostsItsCluster(t *testing.T) {
	g := NewWithT(t)
	options := localOptions(t)
	results := runPlan(t, planOf(t, "altered.scenario.yaml", scenariofile.Overrides{}), options)
	g.Expect(results).To(HaveEach(end(result.Pass, "")))
	g.Expect(clustersStarted(options)).To(HaveLen(2))
}

func TestAClaimOfADeletedWorkloadDoesNotReachTheNextCase(t *testing.T) {
	const claims = "serviceName: w, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], "
	path := filepath.Join(testenv.WriteFiles(t, map[string]string{
		"set.yaml": workload("StatefulSet", claims, ""),
		"job.yaml": workload("Job", "", ""),
		"s.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncluster: {kubernetes: '1.30', profile: baseline}\ncases:\n" +
			"  - {name: first, deploy: [{manifest: set.yaml, namespace: app}], expect: {state: admitted}, steps: [{delete: {object: app/StatefulSet/w}}]}\n" +
			"  - {name: next, deploy: [{manifest: job.yaml, namespace: app}], expect: {state: admitted}, steps: [{delete: {object: app/PersistentVolumeClaim/data-w-0}}]}\n",
	}), "s.yaml")
	NewWithT(t).Expect(runPlan(t, planOf(t, path, scenariofile.Overrides{}), localOptions(t))).To(And(
		HaveKeyWithValue("first", end(result.Pass, "")), HaveKeyWithValue("next", end(result.Fail, "not found"))))
}

func TestASecretThatAChartMadeIsHiddenInTheComponentsLogs(t *testing.T) {
	g := NewWithT(t)
	options := localOptions(t)
	path := filepath.Join(testenv.WriteFiles(t, map[string]string{
		"web/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0}",
		"web/templates/a.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: '{{ randAlpha 20 }}'}}\n" + workload("Job", "", ""),
		"s.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cluster: {kubernetes: '1.30', profile: baseline}, " +
			"deploy: [{chart: web, namespace: app}], cases: [{name: c, expect: {state: admitted}}]}",
	}), "s.yaml")
	group := planOf(t, path, scenariofile.Overrides{}).Groups[0]
	session, err := runner.Open(t.Context(), group, options)
	g.Expect(err).NotTo(HaveOccurred())
	stop := sync.OnceValue(func() error { return session.Close(t.Context()) })
	t.Cleanup(func() { g.Expect(stop()).To(Succeed()) })
	outcome, _ := session.Run(t.Context(), group.Cases[0])
	made, err := session.Client.Typed.CoreV1().Secrets("app").Get(t.Context(), "s", metav1.GetOptions{})
	g.Expect(err).NotTo(HaveOccurred())
	log := filepath.Join(options.Artifacts, outcome.Artifacts, "kube-apiserver.log")
	g.Expect(os.WriteFile(log, append([]byte("it printed "), made.Data["a"]...), 0o600)).To(Succeed())
	g.Expect(stop()).To(Succeed())
	g.Expect(os.ReadFile(log)).To(HavePrefix("it printed REDACTED"))
}
