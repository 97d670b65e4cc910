package kind

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

type kindCluster struct {
	spec    cluster.Spec
	engine  engine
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
	failure  chan error
	// life ends, with the cause, when a part of the cluster dies or it is stopped.
	life context.Context
	end  context.CancelCauseFunc
}

func newCluster(ctx context.Context, spec cluster.Spec, engine engine, image image, offline bool) *kindCluster {
	c := &kindCluster{spec: spec, engine: engine, image: image, offline: offline, joinToken: newJoinToken(), failure: make(chan error, 1)}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return c
}

// step is one part of a change to the cluster. Its task completes "while ...".
type step struct {
	task string
	run  func(context.Context) error
}

func (c *kindCluster) start(ctx context.Context) error {
	defer c.started.Store(true)
	return c.perform(ctx, "starting the cluster",
		step{"creating the nodes", c.createNodes},
		step{"preparing the nodes", c.prepareNodes},
		step{"starting the control plane", c.initControlPlane},
		step{"installing the add-ons", c.installAddOns},
		step{"waiting for the nodes", c.awaitNodes},
	)
}

// perform runs steps in order. The cluster's death ends them, and is then the error.
func (c *kindCluster) perform(ctx context.Context, what string, steps ...step) error {
	ctx, cancel := timeout.Within(ctx, c.spec.Timeouts.Start, what)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	for _, step := range steps {
		c.spec.Progress.Begin(step.task)
		if err := step.run(ctx); err != nil {
			if cause := context.Cause(c.life); cause != nil {
				return cause
			}
			if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
				err = cause
			}
			return fmt.Errorf("%s: %w", step.task, err)
		}
	}
	return nil
}

// onEach works on nodes at the same time.
func onEach(ctx context.Context, nodes []node, work func(context.Context, node) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return work(ctx, node) })
	}
	return group.Wait()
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
	return cluster.Traits{Isolated: c.offline, ControlPlane: c.controlPlane()}
}

func (c *kindCluster) Failure() <-chan error {
	return c.failure
}

// fail records the first death of a part of the cluster. What dies because of Stop is no failure.
func (c *kindCluster) fail(cause error) {
	if c.life.Err() != nil {
		return
	}
	c.end(cause)
	select {
	case c.failure <- context.Cause(c.life):
	default:
	}
}

func (c *kindCluster) Stop(ctx context.Context) error {
	c.end(errors.New("the cluster was stopped"))
	c.watchers.Wait()
	return c.engine.removeCluster(ctx, c.spec.Name)
}
