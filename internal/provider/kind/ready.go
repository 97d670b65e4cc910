package kind

import (
	"context"
	_ "embed"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

//go:embed reach-dns.sh
var reachDNSScript string

// awaitNodes returns when a pod could be scheduled on any node, and could reach Services by name.
func (c *kindCluster) awaitNodes(ctx context.Context) error {
	return timeout.Poll(ctx, nodes.Readiness(c.client, c.checkNodes, c.checkAddOnsReady, c.checkServices))
}

func (c *kindCluster) checkNodes(ctx context.Context) error {
	for _, node := range c.nodes {
		if err := nodes.CheckSchedulable(ctx, c.client, node.name); err != nil {
			return err
		}
	}
	return nil
}

func (c *kindCluster) checkAddOnsReady(ctx context.Context) error {
	daemons, err := c.client.AppsV1().DaemonSets(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, daemon := range daemons.Items {
		if ready := int(daemon.Status.NumberReady); ready < len(c.nodes) {
			return fmt.Errorf("%s is ready on %d of %d nodes", daemon.Name, ready, len(c.nodes))
		}
	}
	dns, err := c.client.AppsV1().Deployments(metav1.NamespaceSystem).Get(ctx, coreDNS, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if dns.Status.ReadyReplicas == 0 {
		return fmt.Errorf("no pod of %s is ready", coreDNS)
	}
	return nil
}

// checkServices asks from every node, because kube-proxy counts as ready before it has written any rule, and refuses
// connections to a Service until it has heard of an endpoint.
func (c *kindCluster) checkServices(ctx context.Context) error {
	dns, err := c.client.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, node := range c.nodes {
		if err := node.run(ctx, "sh", "-c", reachDNSScript, "reach-dns", dns.Spec.ClusterIP); err != nil {
			return fmt.Errorf("%s cannot reach the Service %s: %w", node.name, dns.Name, err)
		}
	}
	return nil
}
