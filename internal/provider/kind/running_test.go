//go:build nodes

package kind

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

type check struct {
	name string
	run  func(*testing.T, *kindCluster)
}

func runChecks(t *testing.T, c *kindCluster, checks []check) {
	t.Helper()
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) { check.run(t, c) })
	}
}

func TestNodesHardenedPair(t *testing.T) {
	provider, spec := newSpec(t, profile.Request{Names: []profile.Name{profile.CIS, profile.Restricted}, Nodes: profile.Nodes{Workers: 1}})
	c := mustStart(t, provider, spec)
	runChecks(t, c, []check{
		{"pods reach Services and the other node", checkTraffic},
		{"the components are hardened", checkHardened},
		{"the logs are kept", checkLogs},
		{"a pull fails at once", checkNoRegistry},
		{"the kubelet shadows the sysctls whenever it starts", checkShadowedAgain},
		{"the nodes have kindest/node's network settings", func(t *testing.T, c *kindCluster) {
			settings := output(t, c.Nodes()[1], "sysctl", "--values", "net.ipv4.conf.all.route_localnet", "net.ipv4.conf.all.rp_filter")
			NewWithT(t).Expect(strings.Fields(settings)).To(HaveExactElements("1", "1"))
		}},
		{"the API server's probes succeed", checkProbes},
		{"the name is not reused", func(t *testing.T, c *kindCluster) {
			g := NewWithT(t)
			g.Expect(provider.Start(t.Context(), spec)).Error().To(MatchError(ContainSubstring("exists already")))
			g.Expect(engine.Docker.Containers(t.Context(), clusterLabel(c.spec.Name))).To(HaveLen(2))
		}},
		{"a killed node is a failure", checkKilledNode},
	})
}

func checkTraffic(t *testing.T, c *kindCluster) {
	g := NewWithT(t)
	servers, err := c.client.CoreV1().Pods(metav1.NamespaceSystem).List(t.Context(), metav1.ListOptions{
		LabelSelector: "k8s-app=kube-dns", FieldSelector: "status.phase=Running",
	})
	g.Expect(err).NotTo(HaveOccurred())
	// Of the two, one may not listen yet.
	ready := slices.IndexFunc(servers.Items, func(pod corev1.Pod) bool { return pod.Status.ContainerStatuses[0].Ready })
	g.Expect(ready).NotTo(Equal(-1))
	server := servers.Items[ready]
	pod := shellPod(metav1.NamespaceSystem, "client", "bash", "-ec",
		`: </dev/tcp/$0/53; : </dev/tcp/kubernetes.default.svc.cluster.local/443; echo reached`, server.Status.PodIP)
	for _, node := range c.Nodes() {
		if node.Name() != server.Spec.NodeName {
			pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node.Name()}
		}
	}
	g.Expect(pod.Spec.NodeSelector).NotTo(BeEmpty())
	g.Eventually(createPod(t, c, pod), promptly, tick).Should(HaveField("Phase", BeElementOf(corev1.PodSucceeded, corev1.PodFailed)))
	// The API server gets the log only from a kubelet whose certificate it accepts.
	log := c.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{})
	g.Expect(log.DoRaw(t.Context())).To(BeEquivalentTo("reached\n"))
}

func checkHardened(t *testing.T, c *kindCluster) {
	g := NewWithT(t)
	g.Expect(admit(t, c)).To(MatchError(ContainSubstring(`violates PodSecurity "restricted:latest"`)))

	anonymous, err := kubernetes.NewForConfig(rest.AnonymousClientConfig(c.RESTConfig()))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(anonymous.CoreV1().RESTClient().Get().AbsPath("/livez").Do(t.Context()).Error()).To(MatchError("Unauthorized"))

	for _, component := range []string{apiServer, controllerManager, scheduler} {
		g.Expect(output(t, c.controlPlane(), "pgrep", "--list-full", "--full", "^"+component)).To(ContainSubstring("--profiling=false"))
	}
	for _, node := range c.Nodes() {
		settings := c.client.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", node.Name(), "proxy/configz")
		g.Expect(settings.DoRaw(t.Context())).To(And(ContainSubstring(`"protectKernelDefaults":true`), ContainSubstring(`"syncFrequency":"10s"`)))
	}

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "probe"}, StringData: map[string]string{"text": "in-plain-sight"}}
	g.Expect(c.client.CoreV1().Secrets(metav1.NamespaceDefault).Create(t.Context(), secret, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	g.Expect(output(t, c.controlPlane(), "grep", "-rl", "k8s:enc:aescbc:v1:gauntlet", "/var/lib/etcd")).NotTo(BeEmpty())
	g.Expect(c.controlPlane().run(t.Context(), "grep", "-r", "in-plain-sight", "/var/lib/etcd")).To(MatchError(HaveSuffix("exit status 1")))
}

func checkLogs(t *testing.T, c *kindCluster) {
	g := NewWithT(t)
	for name, text := range map[string]string{
		apiServer: "Serving securely", controllerManager: "Serving securely", kubelet: "Started kubelet",
		"worker-kubelet": "Started kubelet", "kubeadm": "initialized successfully",
	} {
		g.Expect(os.ReadFile(c.logPath(name))).To(ContainSubstring(text), name)
	}
	g.Expect(output(t, c.controlPlane(), "grep", "-c", "/namespaces/default/secrets", apiServerFiles().AuditLog)).NotTo(Equal("0"))
}

func checkNoRegistry(t *testing.T, c *kindCluster) {
	pod := shellPod(metav1.NamespaceSystem, "absent")
	pod.Spec.Containers[0].Image = "registry.invalid/absent:1"
	NewWithT(t).Eventually(createPod(t, c, pod), promptly, tick).Should(HaveField("ContainerStatuses",
		ContainElement(HaveField("State.Waiting", HaveValue(HaveField("Message", ContainSubstring("127.0.0.1:1: connect: connection refused")))))))
}

func checkShadowedAgain(t *testing.T, c *kindCluster) {
	worker := c.nodes[1]
	inode := func(path string) string { return output(t, worker, "stat", "--format=%d:%i", path) }
	g := NewWithT(t)
	output(t, worker, "umount", sysctlPath("kernel.panic"))
	g.Expect(inode(sysctlPath("kernel.panic"))).NotTo(Equal(inode(engine.ShadowDir + "/kernel.panic")))
	output(t, worker, "systemctl", "restart", kubelet)
	for name, value := range cis.HostSysctls() {
		g.Expect(inode(sysctlPath(name))).To(Equal(inode(engine.ShadowDir + "/" + name)))
		g.Expect(output(t, worker, "cat", sysctlPath(name))).To(Equal(value))
	}
}

func checkProbes(t *testing.T, c *kindCluster) {
	g := NewWithT(t)
	node := c.controlPlane().name
	metrics := func() ([]byte, error) {
		return c.client.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", node, "proxy/metrics/probes").DoRaw(t.Context())
	}
	const counted = `prober_probe_total\{container="kube-apiserver".*probe_type="%s",result="%s"\}`
	for _, probe := range []string{"Startup", "Readiness", "Liveness"} {
		g.Eventually(metrics, time.Minute, tick).Should(MatchRegexp(fmt.Sprintf(counted, probe, "successful")))
	}
	g.Expect(metrics()).NotTo(MatchRegexp(fmt.Sprintf(counted, "Liveness", "failed")))
}

func checkKilledNode(t *testing.T, c *kindCluster) {
	g := NewWithT(t)
	g.Expect(c.Failure()).NotTo(Receive())
	g.Expect(engine.Docker.Ask(t.Context(), "kill", c.nodes[1].name)).Error().NotTo(HaveOccurred())
	g.Eventually(c.Failure(), promptly).Should(Receive(MatchError(ContainSubstring("the node " + c.nodes[1].name + " died"))))
}

func TestNightlyHardenedLater(t *testing.T) {
	wanted := profile.Nodes{Sysctls: map[string]string{"kernel.panic": "3"}}
	provider, spec := newSpec(t, profile.Request{Names: []profile.Name{profile.Privileged}, Nodes: wanted})
	socket := testenv.Sandbox(t)
	cutEngine := relayEngine(t)
	c := mustStart(t, provider, spec)
	// The clean-ups need the engine itself.
	defer os.Setenv("DOCKER_HOST", "unix://"+socket) //nolint:errcheck,usetesting // t.Setenv would be undone before they run
	reconfigure := func(t *testing.T, request profile.Request) {
		request.Nodes = wanted
		_, hardening := resolve(t, request)
		NewWithT(t).Expect(c.Reconfigure(t.Context(), hardening)).To(Succeed())
	}
	survivor := createPod(t, c, shellPod(metav1.NamespaceDefault, "survivor", "sleep", "infinity"))
	running := HaveField("ContainerStatuses", ConsistOf(And(HaveField("Ready", true), HaveField("RestartCount", BeZero()))))
	NewWithT(t).Eventually(survivor, promptly, tick).Should(running)

	runChecks(t, c, []check{
		{"the kubelet writes to the shadow", func(t *testing.T, c *kindCluster) {
			NewWithT(t).Expect(output(t, c.controlPlane(), "cat", engine.ShadowDir+"/kernel.panic")).To(Equal("10"))
		}},
		{"Reconfigure hardens it", func(t *testing.T, c *kindCluster) {
			NewWithT(t).Expect(admit(t, c)).To(Succeed())
			reconfigure(t, profile.Request{Names: []profile.Name{profile.RKE2CIS}})
			checkHardened(t, c)
		}},
		{"Reconfigure exempts a namespace, and Secrets stay readable", func(t *testing.T, c *kindCluster) {
			g := NewWithT(t)
			reconfigure(t, profile.Request{ExemptNamespaces: []string{metav1.NamespaceDefault}})
			g.Expect(admit(t, c)).To(Succeed())
			g.Expect(c.client.CoreV1().Secrets(metav1.NamespaceDefault).Get(t.Context(), "probe", metav1.GetOptions{})).Error().NotTo(HaveOccurred())
			g.Eventually(createPod(t, c, shellPod(metav1.NamespaceDefault, "new", "sleep", "infinity")), promptly, tick).Should(running)
			g.Eventually(survivor, promptly, tick).Should(running)
		}},
		{"a dead engine is a failure, and Remove cleans up later", func(t *testing.T, c *kindCluster) {
			g := NewWithT(t)
			g.Expect(c.Failure()).NotTo(Receive())
			cutEngine()
			g.Eventually(c.Failure(), promptly).Should(Receive(MatchError(ContainSubstring("docker does not answer"))))
			began := time.Now()
			g.Expect(c.Stop(t.Context())).To(MatchError(ContainSubstring("docker does not answer")))
			g.Expect(time.Since(began)).To(BeNumerically("<", promptly))

			t.Setenv("DOCKER_HOST", "unix://"+socket)
			g.Expect(Provider{}.Remove(t.Context(), spec.Name[:len(spec.Name)-1])).To(Succeed())
			g.Expect(engine.Docker.Containers(t.Context(), clusterLabel(spec.Name))).To(HaveLen(1))
			g.Expect(Provider{}.Remove(t.Context(), spec.Name)).To(Succeed())
			g.Expect(engine.Docker.Containers(t.Context(), clusterLabel(spec.Name))).To(BeEmpty())
		}},
	})
}
