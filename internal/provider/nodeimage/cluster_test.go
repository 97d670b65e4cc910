//go:build nodes

package nodeimage_test

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	"sigs.k8s.io/kind/pkg/cluster"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const (
	clusterName  = "gauntlet-plain"
	controlPlane = clusterName + "-control-plane"
	worker       = clusterName + "-worker"
)

func hostSysctls(g *WithT) map[string]string {
	values := cis.HostSysctls()
	values["fs.file-max"] = ""
	values["fs.nr_open"] = ""
	values["kernel.pid_max"] = ""
	values["kernel.core_pattern"] = ""
	for name := range values {
		value, err := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
		g.Expect(err).NotTo(HaveOccurred())
		values[name] = string(value)
	}
	return values
}

func onNode(node string, command ...string) (string, error) {
	output, err := exec.Command("docker", append([]string{"exec", node}, command...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func kubectl(arguments ...string) (string, error) {
	return onNode(controlPlane, append([]string{"kubectl"}, arguments...)...)
}

func TestNodesImageWorksWithPlainKind(t *testing.T) {
	g := NewWithT(t)
	version, err := release.Kubernetes(release.FallbackKubernetes)
	g.Expect(err).NotTo(HaveOccurred())
	image := nodeimage.Reference(version)
	testenv.Sandbox(t)
	g.Expect(nodeimage.Cached(testenv.Assets(t))).To(ContainElement(version))
	before := hostSysctls(g)

	provider := cluster.NewProvider(cluster.ProviderWithDocker())
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	t.Cleanup(func() { g.Expect(provider.Delete(clusterName, kubeconfig)).To(Succeed()) })
	g.Expect(provider.Create(clusterName, cluster.CreateWithNodeImage(image), cluster.CreateWithKubeconfigPath(kubeconfig),
		cluster.CreateWithV1Alpha4Config(&v1alpha4.Cluster{Nodes: []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}, {Role: v1alpha4.WorkerRole}}}),
	)).To(Succeed())
	g.Expect(kubectl("wait", "--for=condition=Ready", "--timeout=2m", "nodes", "--all")).Error().NotTo(HaveOccurred())
	g.Expect(kubectl("-n", "kube-system", "rollout", "status", "--timeout=2m", "deployment/coredns")).Error().NotTo(HaveOccurred())

	resolvers, err := kubectl("-n", "kube-system", "get", "pods", "-l", "k8s-app=kube-dns", "-o", "jsonpath={.items[*].status.podIP}")
	g.Expect(strings.Fields(resolvers), err).To(HaveLen(2))
	// The node's name is known only to the engine's resolver, behind CoreDNS.
	targets := [][2]string{{"kubernetes.default", "443"}, {controlPlane, "6443"}}
	for address := range strings.FieldsSeq(resolvers) {
		targets = append(targets, [2]string{address, "53"})
	}
	// Wherever CoreDNS's pods are, one of the two nodes has to reach them on the other.
	for _, node := range []string{controlPlane, worker} {
		placement := fmt.Sprintf(`--overrides={"spec":{"nodeName":%q}}`, node)
		g.Expect(kubectl("run", "on-"+node, "--image=gauntlet.invalid/pause:1", placement)).Error().NotTo(HaveOccurred())
		g.Expect(kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/on-"+node)).Error().NotTo(HaveOccurred())
		for _, target := range targets {
			g.Eventually(kubectl, "30s", "500ms").WithArguments("exec", "on-"+node, "--", "timeout", "5", "bash", "-c", connect, target[0], target[1]).
				Should(Equal("connected"), "from %s to %s", node, target)
		}
	}

	g.Expect(onNode(worker, "systemctl", "--failed", "--no-legend")).To(BeEmpty())
	g.Expect(onNode(worker, "findmnt", "--noheadings", "--output", "VFS-OPTIONS", "/proc/sys")).To(HavePrefix("ro,"))
	g.Expect(hostSysctls(g)).To(Equal(before))
}

//go:embed testdata/connect.sh
var connect string
