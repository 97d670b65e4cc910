package vm

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/controlplane"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/qemu"
)

const (
	nodeName = "guest"
	// nodeAddress is also where the guest finds the API server and DNS.
	nodeAddress = "10.0.3.15"
	podRange    = "10.244.0.0/24"
	// emulatedSlowdown stretches the waits for an emulated node, on which a program needs that much longer even to fail.
	emulatedSlowdown = 3
)

// vmCluster is also its own one node.
type vmCluster struct {
	spec    cluster.Spec
	assets  asset.Store
	image   guest.Image
	network bool

	plane   *controlplane.ControlPlane
	machine *qemu.Machine
	// booted is closed once machine is set.
	booted     chan struct{}
	containerd *service
	services   sync.WaitGroup

	failure chan error
	// life ends, with the cause, when a part of the cluster dies or it is stopped.
	life context.Context
	end  context.CancelCauseFunc
}

func newCluster(ctx context.Context, spec cluster.Spec, assets asset.Store, image guest.Image, network bool) *vmCluster {
	c := &vmCluster{spec: spec, assets: assets, image: image, network: network, booted: make(chan struct{}), failure: make(chan error, 1)}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(c.life, func() { c.failure <- context.Cause(c.life) })
	return c
}

func (c *vmCluster) start(ctx context.Context) error {
	bound := c.spec.Timeouts.Start
	// On a busy host an emulated guest needs more than the default. One that hangs is still found by its silence.
	if bound == (timeout.Config{}).WithDefaults().Start {
		bound *= emulatedSlowdown
	}
	ctx, cancel := timeout.Within(ctx, bound, "starting the cluster")
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	for _, step := range []struct {
		task string
		run  func(context.Context) error
	}{
		{"booting the guest", c.bootBoth},
		{"starting the node", c.startNode},
		{"waiting for the node", c.awaitNode},
	} {
		c.spec.Progress.Begin(step.task)
		if err := step.run(ctx); err != nil {
			if cause := context.Cause(c.life); cause != nil {
				return cause
			}
			return fmt.Errorf("%s: %w", step.task, err)
		}
	}
	return nil
}

func (c *vmCluster) bootBoth(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.startControlPlane(ctx) })
	group.Go(func() (err error) {
		c.machine, err = qemu.Boot(ctx, qemu.Config{
			Kernel: c.image.Kernel(), Disk: c.image.Disk(), Scratch: c.spec.WorkDir, Network: c.network, Console: c.logPath("console"),
		})
		if err == nil {
			close(c.booted)
			context.AfterFunc(c.machine.Life(), func() { c.end(context.Cause(c.machine.Life())) })
		}
		return err
	})
	return group.Wait()
}

func (c *vmCluster) startControlPlane(ctx context.Context) (err error) {
	c.plane, err = controlplane.StartForNodes(ctx, c.assets, c.spec, controlplane.NodeLink{Address: nodeAddress, Dial: c.dial})
	if err != nil {
		return err
	}
	go func() {
		select {
		case cause := <-c.plane.Failure():
			c.end(cause)
		case <-c.life.Done():
		}
	}()
	return nil
}

func (c *vmCluster) dial(ctx context.Context, address string) (net.Conn, error) {
	select {
	case <-c.booted:
		return c.machine.Dial(ctx, address)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *vmCluster) awaitNode(ctx context.Context) error {
	config := c.RESTConfig()
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		if err := nodes.CheckSchedulable(ctx, client, nodeName); err != nil {
			return err
		}
		// This connection goes through kube-proxy's rules, and back to the API server.
		return errors.Join(c.checkPort(ctx, controlplane.APIServerService+":443"), c.checkPort(ctx, nodeAddress+":53"))
	})
}

func (c *vmCluster) checkPort(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, c.spec.Timeouts.Persist)
	defer cancel()
	connection, err := c.machine.Dial(ctx, address)
	if err != nil {
		return fmt.Errorf("the guest cannot reach %s: %w", address, err)
	}
	return connection.Close()
}

func (c *vmCluster) logPath(component string) string {
	return filepath.Join(c.spec.LogDir, component+".log")
}

func (c *vmCluster) RESTConfig() *rest.Config {
	return c.plane.RESTConfig()
}

func (c *vmCluster) Nodes() []cluster.Node {
	return []cluster.Node{c}
}

func (c *vmCluster) Traits() cluster.Traits {
	traits := c.plane.Traits()
	traits.Isolated = !c.network
	if c.machine.Emulated {
		traits.Slowdown = emulatedSlowdown
	}
	return traits
}

func (c *vmCluster) Reconfigure(ctx context.Context, hardening profile.Profile) error {
	return c.plane.Reconfigure(ctx, hardening)
}

func (c *vmCluster) Failure() <-chan error {
	return c.failure
}

func (c *vmCluster) Stop(ctx context.Context) error {
	c.end(errors.New("the cluster was stopped"))
	var faults []error
	if c.machine != nil {
		faults = append(faults, c.machine.Stop())
	}
	c.services.Wait()
	if c.plane != nil {
		faults = append(faults, c.plane.Stop(ctx))
	}
	return errors.Join(faults...)
}
