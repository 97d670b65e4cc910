//go:build nodes

package runner_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// running is a workload whose one container runs a script. A file in /memory outlasts a restart.
func running(kind, podSpec, script string) string {
	return strings.Replace(workload(kind, "", podSpec+"terminationGracePeriodSeconds: 0, volumes: [{name: memory, emptyDir: {}}], "),
		"image: registry.example/w:1",
		fmt.Sprintf("image: %q, command: [sh, -c, %q], volumeMounts: [{name: memory, mountPath: /memory}]", image.Toolbox("1000"), script), 1)
}

func blockedBy(rule string) types.GomegaMatcher {
	return And(end(result.Fail, "was blocked"), HaveField("Violations", HaveExactElements(HaveField("Rule", rule))))
}

func stuckOn(reason string) types.GomegaMatcher {
	return And(end(result.Fail, reason), HaveField("State", result.Stuck), HaveField("Violations", BeEmpty()),
		HaveField("Reason", Not(ContainSubstring("still waiting"))))
}

const denied = "echo 'open /etc/app: permission denied'"

const closedWebhook = `---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: closed}
webhooks:
  - name: closed.example.com
    clientConfig: {url: "https://127.0.0.1:1"}
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: closed-webhook}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
`

// readinessTest is a case that deploys its manifest, expects it to be ready, and then takes its steps.
type readinessTest struct {
	manifest, steps string
	want            types.GomegaMatcher
}

func readinessTests() map[string]readinessTest {
	passes := end(result.Pass, "")
	staysUp := running("Deployment", "", "exec stay-up")
	health := "probe: {object: kube-system/Deployment/coredns, timeout: 20s, http: {port: 8080, path: /health"
	return map[string]readinessTest{
		"kinds": {
			manifest: running("DaemonSet", "", "exec stay-up") + running("StatefulSet", "", "exec stay-up") + running("Job", "", "true"),
			want:     And(passes, HaveField("Workloads", And(HaveLen(3), HaveEach(HaveField("State", result.Ready))))),
		},
		"one-restart": {
			manifest: running("Deployment", "", "test -e /memory/ran && exec stay-up; touch /memory/ran; "+denied+"; exit 1"), want: passes,
		},
		"noisy-but-healthy": {manifest: running("Deployment", "", denied+"; exec stay-up"), want: passes},
		"briefly-ready":     {manifest: running("Deployment", "", "sleep 1; "+denied+"; exit 1"), want: blockedBy("permissionDenied")},
		"last-words":        {manifest: running("Job", "", denied+" >/dev/termination-log; exit 1"), want: blockedBy("permissionDenied")},
		"stuck-beside-refused": {
			manifest: strings.Replace(running("Deployment", "securityContext: {runAsNonRoot: true, runAsUser: 0}, ", "true"),
				"containers: [", "containers: [{name: other, image: registry.example/w:1}, ", 1),
			want: And(end(result.Fail, "container other cannot get the image"), HaveField("State", result.Stuck)),
		},
		"failed-job": {
			manifest: strings.Replace(running("Job", "", "echo the user was told that permission denied means no; exit 3"), "spec: {", "spec: {backoffLimit: 0, ", 1),
			want:     stuckOn("exit code 3"),
		},
		"closed-webhook": {
			manifest: staysUp + closedWebhook, steps: "{delete: {podsOf: closed-webhook/Deployment/w}, expect: {state: ready}}",
			want: stuckOn(`failed calling webhook "closed.example.com"`),
		},
		"no-image": {manifest: workload("Deployment", "", ""), want: stuckOn("cannot get the image registry.example/w:1")},
		"no-node":  {manifest: running("Deployment", "nodeSelector: {disk: none}, ", "true"), want: stuckOn("cannot be scheduled")},
		"old-pods": {
			manifest: staysUp, want: And(blockedBy("runAsNonRoot"), HaveField("Steps", HaveLen(2))),
			steps: "{patch: {object: old-pods/Deployment/w, with: {spec: {template: {spec: {securityContext: {runAsNonRoot: true, runAsUser: 0}}}}}}, expect: {state: ready}}",
		},
		"replaced": {manifest: staysUp, steps: "{delete: {podsOf: replaced/Deployment/w}, expect: {state: ready}}", want: passes},
		"http": {
			manifest: staysUp, steps: "{" + health + "}, equals: OK}}, {" + health + ", status: 404}}}",
			want: end(result.Fail, "step 3 (probe): kube-system/Deployment/coredns: the probe took more than 20s"),
		},
		"exec": {
			manifest: staysUp, steps: "{probe: {object: exec/Deployment/w, exec: [id, -u], equals: '0', timeout: 20s}}",
			want: end(result.Fail, `"1000" is not "0"`),
		},
		"log": {
			manifest: staysUp, steps: "{probe: {object: log/Deployment/w, log: started, timeout: 20s}}",
			want: end(result.Fail, `no line of the log contains "started"`),
		},
	}
}

func planOnNodes(t *testing.T, tests map[string]readinessTest) planner.Plan {
	files := map[string]string{"scenario.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncluster: {profile: baseline}\ncases:\n"}
	for name, test := range tests {
		files[name+".yaml"] = test.manifest
		files["scenario.yaml"] += fmt.Sprintf("  - {name: %[1]s, deploy: [{manifest: %[1]s.yaml, namespace: %[1]s}], expect: {state: ready}, steps: [%s]}\n",
			name, test.steps)
	}
	return planFor(t, kind.Provider{}, filepath.Join(testenv.WriteFiles(t, files), "scenario.yaml"), scenariofile.Overrides{})
}

func nodeOptions(t *testing.T) runner.Options {
	testenv.Sandbox(t)
	options := localOptions(t)
	options.Provider = kind.Provider{Assets: testenv.Assets(t)}
	options.Images = image.Options{Offline: true}
	options.Timeouts.StableFor = 4 * time.Second
	return options
}

func TestNodesReadyMeansThatTheCurrentPodsRunAndStay(t *testing.T) {
	options := nodeOptions(t)
	tests := readinessTests()
	results := runPlan(t, planOnNodes(t, tests), options)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { NewWithT(t).Expect(results[name]).To(test.want) })
	}
	NewWithT(t).Expect(filepath.Glob(filepath.Join(options.Artifacts, results["briefly-ready"].Artifacts, "pods", "*.log"))).NotTo(BeEmpty())
}

const widget = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, spec: {group: example.com,
  scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
`

// begin starts one case in the namespace app, and leaves it running.
func begin(t *testing.T, manifest string, options runner.Options) (*runner.Session, <-chan result.Result) {
	g := NewWithT(t)
	group := planOnNodes(t, map[string]readinessTest{"app": {manifest: manifest}}).Groups[0]
	session, err := runner.Open(t.Context(), group, options)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(session.Close(t.Context())).To(Succeed()) })
	finished := make(chan result.Result, 1)
	go func() {
		outcome, _ := session.Run(t.Context(), group.Cases[0])
		finished <- outcome
	}()
	return session, finished
}

// The test plays a slow operator: long after the case's own pod is ready, it adds a workload with no pods, and later
// scales it up. Its pods cannot start.
func TestNodesAWorkloadThatIsAddedLaterCounts(t *testing.T) {
	g := NewWithT(t)
	options := nodeOptions(t)
	options.Timeouts.StableFor = time.Second
	session, finished := begin(t, widget+running("StatefulSet", "", "exec stay-up"), options)
	apps := session.Client.Typed.AppsV1()
	g.Eventually(apps.StatefulSets("app").Get, "1m").WithArguments(t.Context(), "w", metav1.GetOptions{}).Should(HaveField("Status.ReadyReplicas", int32(1)))
	g.Consistently(finished, 2*options.Timeouts.StableFor).ShouldNot(Receive())

	var added appsv1.Deployment
	g.Expect(yaml.Unmarshal([]byte(workload("Deployment", "replicas: 0, ", "hostPID: true, ")), &added)).To(Succeed())
	g.Expect(apps.Deployments("app").Create(t.Context(), &added, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	g.Consistently(finished, options.Timeouts.StableFor).ShouldNot(Receive())
	added.Spec.Replicas = new(int32(1))
	g.Expect(apps.Deployments("app").Update(t.Context(), &added, metav1.UpdateOptions{})).Error().NotTo(HaveOccurred())

	g.Expect(<-finished).To(And(blockedBy("hostNamespaces"), HaveField("Violations", HaveEach(HaveField("Workload", "app/Deployment/w")))))
}

// revealing lets a test at the cluster that a session has started.
type revealing struct {
	cluster.Provider
	started cluster.Cluster
}

func (r *revealing) Start(ctx context.Context, spec cluster.Spec) (_ cluster.Cluster, err error) {
	r.started, err = r.Provider.Start(ctx, spec)
	return r.started, err
}

// A kubelet that is held still stands for a busy one: the pod stays Ready after its container has gone.
func TestNodesAStatusThatIsOutOfDateIsNotReady(t *testing.T) {
	g := NewWithT(t)
	options := nodeOptions(t)
	provider := &revealing{Provider: options.Provider}
	options.Provider = provider
	options.Timeouts.StableFor = 6 * time.Second
	script := "test -e /memory/ran || { touch /memory/ran; exec stay-up; }; " + denied + "; exit 1"
	session, finished := begin(t, running("StatefulSet", "", script), options)

	var pod *corev1.Pod
	g.Eventually(func() (_ *corev1.Pod, err error) {
		pod, err = session.Client.Typed.CoreV1().Pods("app").Get(t.Context(), "w-0", metav1.GetOptions{})
		return pod, err
	}, "1m").Should(HaveField("Status.ContainerStatuses", HaveExactElements(HaveField("Ready", true))))
	onNode := func(command ...string) {
		g.Expect(provider.started.Nodes()[0].Exec(t.Context(), nil, command...)).Error().NotTo(HaveOccurred())
	}
	onNode("systemctl", "kill", "--signal=STOP", "kubelet")
	onNode("ctr", "-n", "k8s.io", "tasks", "kill", "--signal=KILL", strings.TrimPrefix(pod.Status.ContainerStatuses[0].ContainerID, "containerd://"))
	g.Consistently(finished, options.Timeouts.StableFor+2*time.Second).ShouldNot(Receive())
	onNode("systemctl", "kill", "--signal=CONT", "kubelet")

	g.Expect(<-finished).To(blockedBy("permissionDenied"))
}
