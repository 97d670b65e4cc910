//go:build nodes

package kind

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const (
	// promptly is the bound on what must happen within seconds.
	promptly = 20 * time.Second
	tick     = 200 * time.Millisecond
)

func resolve(t *testing.T, request profile.Request) (release.Version, profile.Profile) {
	t.Helper()
	g := NewWithT(t)
	var err error
	request.Kubernetes, err = release.Kubernetes(release.FallbackKubernetes)
	g.Expect(err).NotTo(HaveOccurred())
	hardening, err := profile.Resolve(request)
	g.Expect(err).NotTo(HaveOccurred())
	return request.Kubernetes, hardening
}

// newSpec also checks, when the test ends, that the machine is as it was.
func newSpec(t *testing.T, request profile.Request) (Provider, cluster.Spec) {
	t.Helper()
	testenv.Sandbox(t)
	provider := Provider{Assets: testenv.Assets(t)}
	provider.Assets.Offline = true
	began := time.Now()
	spec := cluster.Spec{
		Name: "gauntlet-test-" + strings.ToLower(rand.Text()[:8]), WorkDir: t.TempDir(), LogDir: t.ArtifactDir(),
		Progress: func(event progress.Event) { t.Logf("%4.1fs %s", time.Since(began).Seconds(), event.Task) },
	}
	spec.Kubernetes, spec.Profile = resolve(t, request)
	kubeconfig := filepath.Join(t.TempDir(), "users-kubeconfig")
	t.Setenv("KUBECONFIG", kubeconfig)
	sysctls := hostSysctls(t)
	volumes := listVolumes(t)
	t.Cleanup(func() {
		g := NewWithT(t)
		g.Expect(engine.Docker.Containers(context.WithoutCancel(t.Context()), clusterLabel(spec.Name))).To(BeEmpty())
		g.Expect(listVolumes(t)).To(ConsistOf(volumes))
		g.Expect(hostSysctls(t)).To(Equal(sysctls))
		g.Expect(kubeconfig).NotTo(BeAnExistingFile())
		g.Expect(children()).To(BeEmpty())
	})
	return provider, spec
}

func mustStart(t *testing.T, provider Provider, spec cluster.Spec) *kindCluster {
	t.Helper()
	started, err := provider.Start(t.Context(), spec)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	spec.Progress.Begin("started")
	t.Cleanup(func() { NewWithT(t).Expect(started.Stop(context.WithoutCancel(t.Context()))).To(Succeed()) })
	return started.(*kindCluster)
}

// mustNotStart returns the error, which has to come long before kubeadm or the time-out would give up.
func mustNotStart(ctx context.Context, t *testing.T, provider Provider, spec cluster.Spec) error {
	t.Helper()
	began := time.Now()
	started, err := provider.Start(ctx, spec)
	if err == nil {
		t.Fatal("the cluster started; stopping it gave", started.Stop(t.Context()))
	}
	t.Logf("%4.1fs %v", time.Since(began).Seconds(), err)
	NewWithT(t).Expect(time.Since(began)).To(BeNumerically("<", spec.Timeouts.WithDefaults().Start/2))
	return err
}

func sysctlPath(name string) string {
	return "/proc/sys/" + strings.ReplaceAll(name, ".", "/")
}

func hostSysctls(t *testing.T) map[string]string {
	t.Helper()
	values := cis.HostSysctls()
	values["net.netfilter.nf_conntrack_max"] = ""
	for name := range values {
		value, err := os.ReadFile(sysctlPath(name))
		if !os.IsNotExist(err) {
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
		}
		values[name] = string(value)
	}
	return values
}

func listVolumes(t *testing.T) []string {
	t.Helper()
	names, err := engine.Docker.Ask(context.WithoutCancel(t.Context()), "volume", "ls", "--quiet")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.Fields(names)
}

// children returns the command lines of this process's children.
func children() []string {
	var found []string
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			found = append(found, string(command))
		}
	}
	return found
}

func output(t *testing.T, node cluster.Node, command ...string) string {
	t.Helper()
	text, err := node.Exec(t.Context(), nil, command...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.TrimSpace(string(text))
}

// shellPod uses the pause image of gauntlet's node image, which has a shell.
func shellPod(namespace, name string, command ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "shell", Image: "gauntlet.invalid/pause:1", Command: command}},
		},
	}
}

func createPod(t *testing.T, c *kindCluster, pod *corev1.Pod) func() (corev1.PodStatus, error) {
	t.Helper()
	pods := c.client.CoreV1().Pods(pod.Namespace)
	NewWithT(t).Expect(pods.Create(t.Context(), pod, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	return func() (corev1.PodStatus, error) {
		current, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
		return current.Status, err
	}
}

// admit asks whether the namespace default takes a pod that meets only the baseline level.
func admit(t *testing.T, c *kindCluster) error {
	t.Helper()
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	_, err := c.client.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), shellPod("", "canary"), options)
	return err
}

// relayEngine puts a socket of the test's own before the engine. Cutting it is what a client sees of the engine's death.
func relayEngine(t *testing.T) (cut func()) {
	t.Helper()
	socket := testenv.Sandbox(t)
	listener := listenAsEngine(t)
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(ctx, client, socket)
		}
	}()
	return func() {
		listener.Close()
		cancel()
	}
}

func relay(ctx context.Context, client net.Conn, socket string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var copying sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{client: server, server: client} {
		copying.Go(func() {
			_, _ = io.Copy(to, from)
			_ = to.(*net.UnixConn).CloseWrite()
		})
	}
	copying.Wait()
}

// listenAsEngine points the engine's client at a socket that nobody serves yet.
func listenAsEngine(t *testing.T) net.Listener {
	t.Helper()
	// The path of a socket must be shorter than those of t.TempDir can be.
	path := filepath.Join(os.TempDir(), rand.Text()[:8]+".sock")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { listener.Close() })
	t.Setenv("DOCKER_HOST", "unix://"+path)
	return listener
}
