//go:build nodes

package cisaudit_test

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/prove/cisaudit"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

type testCluster struct {
	cluster.Cluster
	client   *kube.Client
	supplier *image.Supplier
}

func resolve(t *testing.T, nodes profile.Nodes, names ...profile.Name) profile.Profile {
	t.Helper()
	hardening, err := profile.Resolve(profile.Request{Kubernetes: release.V(1, 34, 3), Names: names, Nodes: nodes})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return hardening
}

func start(t *testing.T, hardening profile.Profile) testCluster {
	t.Helper()
	g := NewWithT(t)
	testenv.Sandbox(t)
	provider := kind.Provider{Assets: testenv.Assets(t)}
	started, err := provider.Start(t.Context(), cluster.Spec{
		Name: "gauntlet-test-" + strings.ToLower(rand.Text()[:6]), Kubernetes: release.V(1, 34, 3), Profile: hardening,
		WorkDir: t.TempDir(), LogDir: t.TempDir(),
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(started.Stop(context.WithoutCancel(t.Context()))).To(Succeed()) })
	client, err := kube.Connect(t.Context(), started.RESTConfig())
	g.Expect(err).NotTo(HaveOccurred())
	return testCluster{started, client, image.NewSupplier(started.Nodes(), image.Options{Offline: true})}
}

func (c testCluster) audit(t *testing.T, hardening profile.Profile) (cisaudit.Report, error) {
	t.Helper()
	began := time.Now()
	report, err := cisaudit.Audit(t.Context(), c.client, c.Cluster, hardening, c.supplier)
	t.Logf("the audit took %s", time.Since(began).Round(time.Millisecond))
	for _, control := range report.Benchmark {
		if control.Status != result.Met {
			t.Logf("%s %s: %s", control.ID, control.Status, control.Detail)
		}
	}
	return report, err
}

func control(id string, status result.Compliance) OmegaMatcher {
	return And(HaveField("Benchmark", "cis-1.12"), HaveField("ID", id), HaveField("Status", status))
}

func TestNodesHardenedClusterPassesItsAudit(t *testing.T) {
	hardening := resolve(t, profile.Nodes{Workers: 1}, profile.CIS, profile.Restricted)
	c := start(t, hardening)

	t.Run("not before its objects are applied", func(t *testing.T) {
		_, err := c.audit(t, hardening)
		NewWithT(t).Expect(err).To(MatchError(And(
			ContainSubstring("a pod in the namespace default got a token"), ContainSubstring("5.1.5"), ContainSubstring("5.3.2"))))
	})

	t.Run("once they are", func(t *testing.T) {
		g := NewWithT(t)
		for range 2 {
			g.Expect(cisaudit.Apply(t.Context(), c.client, hardening)).To(Succeed())
		}
		report, err := c.audit(t, hardening)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(report.Controls).To(And(HaveLen(5), HaveEach(HaveField("Verdict", result.Pass))))
		g.Expect(report.Benchmark).To(ContainElements(
			control("1.2.1", result.Met), control("1.2.9", result.Unmet), control("1.2.11", result.Unmet), control("5.2.1", result.Met),
			control("3.2.2", result.Met), control("5.1.5", result.Met), control("5.3.1", result.Met), control("5.3.2", result.Met),
			And(control("4.2.14", result.Met), HaveField("Detail", ContainSubstring(c.Nodes()[1].Name())))))

		pods, err := c.client.Typed.CoreV1().Pods("").List(t.Context(), metav1.ListOptions{LabelSelector: "role"})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(pods.Items).To(BeEmpty())
		namespaces, err := c.client.Typed.CoreV1().Namespaces().List(t.Context(), metav1.ListOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(namespaces.Items).NotTo(ContainElement(And(
			HaveField("Name", HavePrefix("gauntlet-")), HaveField("Status.Phase", corev1.NamespaceActive))))
	})

	t.Run("the DNS policy covers the pods that serve DNS", func(t *testing.T) {
		g := NewWithT(t)
		policy, err := c.client.Typed.NetworkingV1().NetworkPolicies("kube-system").Get(t.Context(), "default-network-dns-policy", metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		service, err := c.client.Typed.CoreV1().Services("kube-system").Get(t.Context(), "kube-dns", metav1.GetOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(policy.Spec.PodSelector.MatchLabels).To(Equal(service.Spec.Selector))
		g.Expect(policy.Spec.Ingress).To(ConsistOf(HaveField("From", BeEmpty())))
		for _, port := range service.Spec.Ports {
			if port.Port == 53 {
				g.Expect(policy.Spec.Ingress[0].Ports).To(ContainElement(And(
					HaveField("Protocol", HaveValue(Equal(port.Protocol))), HaveField("Port", HaveValue(Equal(port.TargetPort))))))
			}
		}
	})

	t.Run("on a node that lets all traffic through", func(t *testing.T) {
		g := NewWithT(t)
		node := c.Nodes()[len(c.Nodes())-1]
		g.Expect(c.client.Typed.AppsV1().DaemonSets("kube-system").Delete(t.Context(), "pod-network", metav1.DeleteOptions{})).To(Succeed())
		g.Eventually(func() error {
			_, err := node.Exec(t.Context(), nil, "pgrep", "--full", "^/kind/bin/network-policies")
			return err
		}, time.Minute).ShouldNot(Succeed())
		g.Expect(node.Exec(t.Context(), nil, "iptables", "--table", "mangle", "--flush", "FORWARD")).Error().NotTo(HaveOccurred())
		// This table is there only if the kernel has nftables' queue.
		_, _ = node.Exec(t.Context(), nil, "nft", "delete", "table", "inet", "kube-network-policies")
		report, err := c.audit(t, hardening)
		g.Expect(err).To(MatchError(ContainSubstring("5.3.1")))
		g.Expect(report.Benchmark).To(ContainElement(control("5.3.1", result.Unmet)))
	})
}

func TestNodesUnhardenedClusterFailsItsAudit(t *testing.T) {
	g := NewWithT(t)
	c := start(t, resolve(t, profile.Nodes{}, profile.Privileged))
	report, err := c.audit(t, resolve(t, profile.Nodes{}, profile.CIS, profile.Restricted))
	g.Expect(err).To(MatchError(And(
		ContainSubstring("a request with no credentials was answered"), ContainSubstring("a new Secret is in etcd's files in plain text"),
		ContainSubstring("cis-1.12 1.2.1 "), ContainSubstring("cis-1.12 5.2.1 "))))
	g.Expect(report.Controls).To(And(HaveLen(5), HaveEach(HaveField("Verdict", result.Fail))))
	g.Expect(report.Benchmark).To(ContainElements(control("1.3.2", result.Unmet), control("2.2", result.Met)))
}
