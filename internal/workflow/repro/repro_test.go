package repro_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv/paste"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/repro"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// run returns the results by id.
func run(t *testing.T, cases []scenario.Case) map[string]result.Result {
	t.Helper()
	g := NewWithT(t)
	provider := local.Provider{Assets: testenv.Assets(t)}
	planned, err := planner.Make(cases, planner.Describe(t.Context(), provider))
	g.Expect(planned.Unrun, err).To(BeEmpty())
	results := make(chan result.Result, len(cases))
	for _, group := range planned.Groups {
		g.Expect(runner.RunGroup(t.Context(), group, runner.Options{Provider: provider}, func(r result.Result) { results <- r })).To(Succeed())
	}
	close(results)
	byID := map[string]result.Result{}
	for r := range results {
		byID[r.ID] = r
	}
	return byID
}

func rebuild(t *testing.T, text, name string) repro.Reproduction {
	t.Helper()
	found, err := triage.Scan(strings.NewReader(text), nil)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return repro.Build(found, repro.Options{Name: name, Namespace: name})
}

// names leaves out the workloads.
func names(violations []violation.Violation) []string {
	var all []string
	for _, one := range violations {
		all = append(all, one.Name()+" "+strings.Join(one.Containers, ","))
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

func TestRandomRefusalsComeBack(t *testing.T) {
	randomRefusalsComeBack(t, 1)
}

func TestNightlyAHundredRandomRefusalsComeBack(t *testing.T) {
	randomRefusalsComeBack(t, 5)
}

// randomRefusalsComeBack tries twenty pods for each step of the scale.
func randomRefusalsComeBack(t *testing.T, scale int) {
	for i, cluster := range []struct {
		kubernetes string
		profile    profile.Name
		pods       int
	}{
		{"1.34", profile.Restricted, 8 * scale},
		{"1.34", profile.Baseline, 4 * scale},
		{"1.30", profile.OpenShift4, 3 * scale},
		{"1.30", profile.OpenShift311, 2 * scale},
		{"1.24", profile.RKE2CIS, 3 * scale},
	} {
		t.Run(string(cluster.profile), func(t *testing.T) {
			g := NewWithT(t)
			random := rand.New(rand.NewPCG(8, uint64(i)))
			refused := map[string][]violation.Violation{}
			for _, one := range run(t, []scenario.Case{randomCase(t, random, cluster.kubernetes, cluster.profile, cluster.pods)})["random/pods"].Violations {
				refused[one.Workload] = append(refused[one.Workload], one)
			}
			g.Expect(len(refused)).To(BeNumerically(">", cluster.pods/2))

			var cases []scenario.Case
			want := map[string][]string{}
			for number, workload := range slices.Sorted(maps.Keys(refused)) {
				text, damages := paste.AtRandom(random, refused[workload][0].Message)
				built := rebuild(t, text, fmt.Sprint("r", number))
				g.Expect(built.Cases).To(HaveLen(1), text)
				g.Expect(names(built.Cases[0].Expected())).To(Equal(names(refused[workload])), "%q in %s", damages, text)
				g.Expect(built.AddFixes(number%4 == 0)).To(Succeed())
				resolved, err := built.Resolve()
				g.Expect(resolved, err).To(HaveLen(2), text)
				cases = append(cases, resolved...)
				want[resolved[0].ID()] = names(refused[workload])
			}
			for id, r := range run(t, cases) {
				g.Expect(r.Verdict).To(Equal(result.Pass), "%s: %s %v %v", id, r.Reason, r.Missing, r.Unexpected)
				g.Expect(names(r.Violations)).To(Equal(want[id]), id)
			}
		})
	}
}

func randomCase(t *testing.T, random *rand.Rand, kubernetes string, name profile.Name, count int) scenario.Case {
	g := NewWithT(t)
	version, err := release.Kubernetes(kubernetes)
	g.Expect(err).NotTo(HaveOccurred())
	hardening, err := profile.Resolve(profile.Request{Kubernetes: version, Names: []profile.Name{name}})
	g.Expect(err).NotTo(HaveOccurred())
	step := scenario.Step{Expect: &verdict.Expectation{State: result.Admitted}}
	for i := range count {
		labels := map[string]string{"app": fmt.Sprint("w", i)}
		content, err := json.Marshal(appsv1.Deployment{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: labels["app"], Namespace: "app"},
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: randomPod(random, kubernetes == "1.34")},
			},
		})
		g.Expect(err).NotTo(HaveOccurred())
		objects, err := manifest.Read("a random pod", content)
		g.Expect(err).NotTo(HaveOccurred())
		step.Deploy = append(step.Deploy, objects...)
	}
	return scenario.Case{Scenario: "random", Name: "pods", Cluster: scenario.Cluster{Kubernetes: version, Profile: hardening}, Steps: []scenario.Step{step}}
}

// chooser makes the choices of one pod.
type chooser struct {
	*rand.Rand
	// hasNewFields is set for a server that knows AppArmor profiles and checks probes' hosts.
	hasNewFields bool
}

func (c chooser) rarely() bool { return c.IntN(7) == 0 }

// among returns one of the values, or nil.
func among[T any](c chooser, values ...T) *T {
	if index := c.IntN(len(values) + 1); index < len(values) {
		return &values[index]
	}
	return nil
}

func (c chooser) seccomp() *corev1.SeccompProfile {
	return among(c, corev1.SeccompProfile{Type: "RuntimeDefault"}, corev1.SeccompProfile{Type: "RuntimeDefault"}, corev1.SeccompProfile{Type: "Unconfined"})
}

func randomPod(random *rand.Rand, hasNewFields bool) corev1.PodSpec {
	c := chooser{random, hasNewFields}
	spec := corev1.PodSpec{HostNetwork: c.rarely(), HostPID: c.rarely(), HostIPC: c.rarely(), SecurityContext: &corev1.PodSecurityContext{
		RunAsNonRoot: among(c, true, true, false), RunAsUser: among[int64](c, 1000, 1000, 0), FSGroup: among[int64](c, 0, 2000), SeccompProfile: c.seccomp(),
	}}
	if c.rarely() && !spec.HostNetwork {
		spec.SecurityContext.Sysctls = []corev1.Sysctl{{Name: "net.core.somaxconn", Value: "1"}, {Name: "net.ipv4.ip_forward", Value: "1"}}
	}
	if c.rarely() {
		spec.SecurityContext.SELinuxOptions = among(c, corev1.SELinuxOptions{Type: "spc_t"}, corev1.SELinuxOptions{User: "a", Role: "b"})
	}
	for name, source := range []corev1.VolumeSource{{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}, {NFS: &corev1.NFSVolumeSource{Server: "a", Path: "/"}}} {
		if c.rarely() {
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: fmt.Sprint("volume-", name), VolumeSource: source})
		}
	}
	// Some of these are words of the messages, or of YAML.
	containers := []string{"web", "pod", "set-up", "privileged", "n", "1234", "a-container-with-a-rather-long-name", "container"}
	random.Shuffle(len(containers), func(i, j int) { containers[i], containers[j] = containers[j], containers[i] })
	for i, name := range containers[:1+random.IntN(4)] {
		if container := c.container(name, int32(8000+i)); i > 0 && c.rarely() {
			container.LivenessProbe = nil
			spec.InitContainers = append(spec.InitContainers, container)
		} else {
			spec.Containers = append(spec.Containers, container)
		}
	}
	return spec
}

func (c chooser) container(name string, port int32) corev1.Container {
	context := &corev1.SecurityContext{AllowPrivilegeEscalation: among(c, false, false, true), Capabilities: &corev1.Capabilities{}}
	container := corev1.Container{Name: name, Image: "example.invalid/app:1", SecurityContext: context}
	if c.IntN(3) > 0 {
		context.Capabilities.Drop = []corev1.Capability{"ALL"}
	}
	if c.rarely() {
		context.Capabilities.Add = []corev1.Capability{"CHOWN", "NET_ADMIN", "NET_BIND_SERVICE"}[c.IntN(3):]
	}
	if c.rarely() {
		context.Privileged = new(true)
		context.AllowPrivilegeEscalation = nil
	}
	if c.IntN(3) == 0 {
		context.RunAsNonRoot = among(c, true, false)
		context.RunAsUser = among[int64](c, 0, 1000)
		context.SeccompProfile = c.seccomp()
	}
	if c.rarely() {
		container.Ports = []corev1.ContainerPort{{ContainerPort: port, HostPort: port}}
	}
	if c.hasNewFields && c.rarely() {
		context.AppArmorProfile = &corev1.AppArmorProfile{Type: "Unconfined"}
	}
	if c.hasNewFields && c.rarely() {
		container.LivenessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Host: "a.invalid", Port: intstr.FromInt32(port)}}}
	}
	return container
}

// These are what the random pods do not get to, mostly since the default policies allow it.
func TestRarerRefusalsComeBack(t *testing.T) {
	const (
		psa = `pods "a" is forbidden: violates PodSecurity `
		scc = `pods "a-" is forbidden: unable to validate against any security context constraint: `
		psp = `pods "a-" is forbidden: PodSecurityPolicy: unable to admit pod: `
		own = `spec.containers[0].securityContext.`
	)
	var cases []scenario.Case
	for i, text := range []string{
		psa + `"baseline:latest": procMount (container "a" must not set securityContext.procMount to "Unmasked")`,
		psa + `"baseline:latest": host namespaces (hostNetwork=true), hostProcess (pod must not set securityContext.windowsOptions.hostProcess=true)`,
		psa + `"baseline:v1.25": hostPort (containers "a", "b" use hostPort 53), forbidden sysctls (net.ipv4.tcp_keepalive_time)`,
		psa + `"baseline:latest": forbidden AppArmor profile (container.apparmor.security.beta.kubernetes.io/a="unconfined")`,
		scc + `[provider "restricted-v2": Forbidden: not usable by user or serviceaccount]`,
		scc + `[supplementalGroups: Invalid value: []int64{5}: 5 is not an allowed group ` + own + `readOnlyRootFilesystem: Invalid value: false: ReadOnlyRootFilesystem must be set to true ` +
			own + `allowPrivilegeEscalation: Invalid value: true: Allowing privilege escalation for containers is not allowed]`,
		psp + `[]`,
		psp + `[` + own + `seLinuxOptions.level: Invalid value: "": must be s0:c1 ` + own + `readOnlyRootFilesystem: Invalid value: false: x]`,
	} {
		built := rebuild(t, text, fmt.Sprint("r", i))
		resolved, err := built.Resolve()
		NewWithT(t).Expect(resolved, err).To(HaveLen(1), text)
		cases = append(cases, resolved...)
	}
	for id, r := range run(t, cases) {
		NewWithT(t).Expect(r).To(And(HaveField("Verdict", result.Pass), HaveField("State", result.Blocked)), id)
	}
}

func TestWorkloadsAreNamedAfterThePods(t *testing.T) {
	const refusal = ` is forbidden: violates PodSecurity "baseline:latest": privileged (container "main" must not set securityContext.privileged=true)`
	for text, want := range map[string]string{
		`pods "web-ui-5c8d7f6b94-x2x7q"`:                                        "n/Deployment/web-ui",
		`job-controller  Error creating: pods "digest-28814595-8qklm"`:          "n/Job/digest",
		`daemonset/stats  Error creating: pods "stats-"`:                        "n/DaemonSet/stats",
		`create Pod db-0 in StatefulSet db failed error: pods "db-0"`:           "n/StatefulSet/db",
		`{"requestURI":"/api/v1/namespaces/b/pods","message":"pods \"redis-1\"`: "b/Pod/redis-1",
		`...`: "n/Pod/main",
	} {
		NewWithT(t).Expect(rebuild(t, text+refusal, "n").Cases[0].Expected()).To(ConsistOf(HaveField("Workload", want)))
	}
}

func TestWhatCannotBeRebuiltIsNamed(t *testing.T) {
	built := rebuild(t, `would violate PodSecurity "baseline:latest": host namespaces (hostPID=true), new rule (container "a" must not)`+"\n"+
		"exec /bin/x: operation not permitted", "n")
	g := NewWithT(t)
	g.Expect(names(built.Cases[0].Expected())).To(ConsistOf("psa/hostNamespaces "))
	g.Expect(built.Omitted).To(ConsistOf(HaveField("Violations", ConsistOf(HaveField("Rule", "unknown"))), HaveField("Line", 2)))
}

func TestEachThingThatAProgramTriedGetsItsOwnPod(t *testing.T) {
	built := rebuild(t, "open /keys/token: permission denied\nlisten tcp :443: bind: permission denied\n"+
		"mkdir /tmp/b: read-only file system\nmkdir /tmp/c: read-only file system\nmkdir /d/e: read-only file system\n", "n")
	NewWithT(t).Expect(built.Cases).To(ConsistOf(HaveField("Workloads", HaveLen(4))))
}

func TestYourOwnWorkloadMustFailAtTheSameThing(t *testing.T) {
	trials, _ := rebuild(t, "listen tcp :443: bind: permission denied\n", "n").Trials()
	for message, want := range map[string]result.Verdict{"bind() to 0.0.0.0:443 failed (13: Permission denied)": result.Pass, "open /a/b: permission denied": result.Fail} {
		checked := result.Result{}.Ended(result.Fail, "refused")
		checked.Violations = []violation.Violation{{Source: violation.Runtime, Rule: "permissionDenied", Message: message}}
		NewWithT(t).Expect(trials[0].Judge(checked).Verdict).To(Equal(want), message)
	}
}
