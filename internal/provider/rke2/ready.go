package rke2

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

func (c *rke2Cluster) connect(ctx context.Context) error {
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		kubeconfig, err := c.controlPlane().Exec(ctx, nil, "cat", rke2config.Dir+"/rke2.yaml")
		if err != nil {
			return err
		}
		if c.config, err = clientcmd.RESTConfigFromKubeConfig(kubeconfig); err != nil {
			return fmt.Errorf("reading RKE2's kubeconfig: %w", err)
		}
		c.config.Host = "https://" + c.controlPlane().Published
		if c.client, err = nodes.NewClient(c.config); err != nil {
			return err
		}
		return c.checkAPIServer(ctx)
	})
}

func (c *rke2Cluster) checkAPIServer(ctx context.Context) error {
	return c.client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
}

// awaitReady waits for everything that RKE2 installs, because a workload that appeared later would be mistaken for a case's.
func (c *rke2Cluster) awaitReady(ctx context.Context) error {
	return timeout.PollSlowly(ctx, nodes.Readiness(c.client, c.checkNodes, c.checkCharts, c.checkAddOns))
}

func (c *rke2Cluster) checkNodes(ctx context.Context) error {
	for _, n := range c.nodes {
		found, err := c.client.CoreV1().Nodes().Get(ctx, n.name, metav1.GetOptions{})
		if err == nil {
			err = nodes.CheckReady(found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkCharts looks at the Jobs with which RKE2 installs its add-ons.
func (c *rke2Cluster) checkCharts(ctx context.Context) error {
	jobs, err := c.client.BatchV1().Jobs(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, job := range jobs.Items {
		if job.Status.Succeeded == 0 {
			return fmt.Errorf("the Job %s has not completed", job.Name)
		}
	}
	return nil
}

func (c *rke2Cluster) checkAddOns(ctx context.Context) error {
	daemons, err := c.client.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, daemon := range daemons.Items {
		if status := daemon.Status; status.ObservedGeneration < daemon.Generation || status.NumberReady < status.DesiredNumberScheduled {
			return fmt.Errorf("%s is ready on %d of %d nodes", daemon.Name, status.NumberReady, status.DesiredNumberScheduled)
		}
	}
	deployments, err := c.client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, deployment := range deployments.Items {
		if deployment.Status.ReadyReplicas == 0 && *deployment.Spec.Replicas > 0 {
			return fmt.Errorf("no pod of %s is ready", deployment.Name)
		}
	}
	disabled := strings.Join(c.spec.Profile.RKE2.Config.Setting("disable").Values, ",")
	isDNS := func(deployment appsv1.Deployment) bool { return strings.Contains(deployment.Name, "coredns") }
	if !slices.ContainsFunc(deployments.Items, isDNS) && !strings.Contains(disabled, "rke2-coredns") {
		return errors.New("CoreDNS is not installed")
	}
	return nil
}
