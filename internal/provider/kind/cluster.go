package kind

import (
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

type kindCluster struct {
	spec    cluster.Spec
	engine  engine.Engine
	image   image
	offline bool

	// nodes has the control plane's first.
	nodes     []node
	joinToken string
	// kubeadmPods are the control plane's static pods as kubeadm wrote them, by component.
	kubeadmPods map[string]*corev1.Pod
	// generation counts the calls of Reconfigure.
	generation int
	// encrypted is true once Secrets have been stored encrypted.
	encrypted bool
	config    *rest.Config
	client    kubernetes.Interface

	started  atomic.Bool
	watchers sync.WaitGroup
	*nodes.Life
}

func newCluster(ctx context.Context, spec cluster.Spec, engine engine.Engine, image image, offline bool) *kindCluster {
	return &kindCluster{spec: spec, engine: engine, image: image, offline: offline, joinToken: newJoinToken(), Life: nodes.NewLife(ctx, spec.Progress)}
}

func (c *kindCluster) start(ctx context.Context) error {
	defer c.started.Store(true)
	return c.Perform(ctx, c.spec.Timeouts.Start, "starting the cluster",
		nodes.Step{Task: "creating the nodes", Run: c.createNodes},
		nodes.Step{Task: "preparing the nodes", Run: c.prepareNodes},
		nodes.Step{Task: "starting the control plane", Run: c.initControlPlane},
		nodes.Step{Task: "installing the add-ons", Run: c.installAddOns},
		nodes.Step{Task: "waiting for the nodes", Run: c.awaitNodes},
	)
}

func (c *kindCluster) controlPlane() node {
	return c.nodes[0]
}

func (c *kindCluster) RESTConfig() *rest.Config {
	return rest.CopyConfig(c.config)
}

func (c *kindCluster) Nodes() []cluster.Node {
	nodes := make([]cluster.Node, len(c.nodes))
	for i, node := range c.nodes {
		nodes[i] = node
	}
	return nodes
}

func (c *kindCluster) Traits() cluster.Traits {
	traits := cluster.Traits{NoRegistry: c.offline, ControlPlane: c.controlPlane(), Network: "kind"}
	if !c.image.built {
		traits.UnpolicedEgress = "connections to a pod's own node, where the API server may be"
	}
	return traits
}

func (c *kindCluster) Stop(ctx context.Context) error {
	c.End()
	c.watchers.Wait()
	return c.engine.Remove(ctx, clusterLabel(c.spec.Name))
}
