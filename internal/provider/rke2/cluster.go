package rke2

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

type rke2Cluster struct {
	*nodes.Life
	provider Provider
	engine   engine.Engine
	spec     cluster.Spec
	release  release.RKE2
	files    asset.RKE2Files
	image    string
	token    string
	// nodes are in the order in which they start, so the first has etcd.
	nodes []*node
	// generation counts the calls of Reconfigure.
	generation int
	config     *rest.Config
	client     kubernetes.Interface
	watchers   sync.WaitGroup
}

func (c *rke2Cluster) start(ctx context.Context) error {
	for i, role := range c.spec.Profile.Nodes.EachRole() {
		label := fmt.Sprintf("%s-%d", role, i+1)
		c.nodes = append(c.nodes, &node{engine: c.engine, name: c.spec.Name + "-" + label, label: label, role: role})
	}
	onEach := func(work func(context.Context, *node) error) func(context.Context) error {
		return func(ctx context.Context) error { return nodes.OnEach(ctx, c.nodes, work) }
	}
	return c.Perform(ctx, c.spec.Timeouts.Boot, "starting RKE2",
		nodes.Step{Task: "creating the nodes", Run: onEach(c.create)},
		nodes.Step{Task: "installing RKE2", Run: onEach(c.install)},
		nodes.Step{Task: "starting RKE2's units", Run: c.startUnits},
		nodes.Step{Task: "waiting for the API server", Run: c.connect},
		nodes.Step{Task: "waiting for the nodes and RKE2's add-ons", Run: c.awaitReady},
	)
}

// startUnits starts one node at a time, because a server exits if it finds no cluster to join, and etcd adds one learner at a time.
func (c *rke2Cluster) startUnits(ctx context.Context) error {
	for _, n := range c.nodes {
		if err := c.watch(n); err != nil {
			return err
		}
		// Do not block: the unit has no time limit, and on an etcd-only node it is not ready until a control plane has joined.
		if err := n.run(ctx, "systemctl", "start", "--no-block", n.unit()); err != nil {
			return err
		}
		if err := timeout.PollSlowly(ctx, n.checkListening); err != nil {
			return err
		}
	}
	return nil
}

func (c *rke2Cluster) controlPlane() *node {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.role.HasAPIServer() })]
}

func (c *rke2Cluster) RESTConfig() *rest.Config {
	return rest.CopyConfig(c.config)
}

func (c *rke2Cluster) Nodes() []cluster.Node {
	all := []cluster.Node{c.controlPlane()}
	for _, n := range c.nodes {
		if n != c.controlPlane() {
			all = append(all, n)
		}
	}
	return all
}

func (c *rke2Cluster) Traits() cluster.Traits {
	return cluster.Traits{
		NoRegistry: c.provider.Assets.Offline, ControlPlane: c.controlPlane(), Etcd: c.nodes[0], Network: c.engine.DefaultNetwork(),
		EnforcesOwnProfile: true,
	}
}

func (c *rke2Cluster) Stop(ctx context.Context) error {
	c.End()
	c.watchers.Wait()
	return c.provider.Remove(ctx, c.spec.Name)
}
