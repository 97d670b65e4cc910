package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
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
	// emulatedSlowdown multiplies the time-outs for an emulated node, where programs need that much longer even to fail.
	emulatedSlowdown = 3
)

// vmCluster is both the cluster and its only node.
type vmCluster struct {
	*nodes.Life
	spec    cluster.Spec
	assets  asset.Store
	image   guest.Image
	about   guest.About
	network bool

	plane   *controlplane.ControlPlane
	machine *qemu.Machine
	// booted is closed once machine is set.
	booted     chan struct{}
	containerd *service
	services   sync.WaitGroup
}

// start is like Life.Perform, except that it keeps a step's own error after a time-out.
func (c *vmCluster) start(ctx context.Context) error {
	bound := c.spec.Timeouts.Start
	// On a busy host an emulated guest needs more than the default. A guest that hangs is still detected by its keep-alive.
	if bound == (timeout.Config{}).WithDefaults().Start {
		bound *= emulatedSlowdown
	}
	ctx, cancel := timeout.Within(ctx, bound, "starting the cluster")
	defer cancel()
	defer context.AfterFunc(c.Context(), cancel)()
	for _, step := range []nodes.Step{
		{Task: "booting the guest", Run: c.bootGuestAndControlPlane},
		{Task: "starting the node", Run: c.startNode},
		{Task: "waiting for the node", Run: c.awaitNode},
	} {
		c.spec.Progress.Begin(step.Task)
		if err := step.Run(ctx); err != nil {
			if cause := context.Cause(c.Context()); cause != nil {
				return cause
			}
			return fmt.Errorf("%s: %w", step.Task, err)
		}
	}
	return nil
}

func (c *vmCluster) bootGuestAndControlPlane(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return c.startControlPlane(ctx) })
	group.Go(func() (err error) {
		c.machine, err = qemu.Boot(ctx, qemu.Config{
			Kernel: c.image.Kernel(), Disk: c.image.Disk(), Scratch: c.spec.WorkDir, Network: c.network, Console: c.logPath("console"),
		})
		if err == nil {
			close(c.booted)
			context.AfterFunc(c.machine.Life(), func() { c.Fail(context.Cause(c.machine.Life())) })
		}
		return err
	})
	return group.Wait()
}

func (c *vmCluster) startControlPlane(ctx context.Context) (err error) {
	c.plane, err = controlplane.Start(ctx, c.assets, c.spec, &controlplane.NodeLink{Address: nodeAddress, Dial: c.dial})
	if err != nil {
		return err
	}
	go func() {
		select {
		case cause := <-c.plane.Failure():
			c.Fail(cause)
		case <-c.Context().Done():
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
	client, err := nodes.NewClient(c.RESTConfig())
	if err != nil {
		return err
	}
	return timeout.PollSlowly(ctx, func(ctx context.Context) error {
		if err := nodes.CheckSchedulable(ctx, client, nodeName); err != nil {
			return err
		}
		if queues, err := c.Exec(ctx, nil, "cat", "/proc/net/netfilter/nfnetlink_queue"); len(queues) == 0 {
			return cmp.Or(err, errors.New("nothing enforces network policies yet"))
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
	traits.NoRegistry = !c.network
	// No policy that is right for a real cluster would allow them: DNS is no pod here, and the API server has a random port.
	traits.UnpolicedEgress = "connections to DNS and to the API server, which are on the node itself"
	if c.about.HostPolicy != nil {
		traits.SELinuxPolicy = c.about.HostPolicy
		traits.NotModelled = append(traits.NotModelled, profile.ModelledSELinux)
	}
	if c.machine.Emulated {
		traits.Slowdown = emulatedSlowdown
	}
	return traits
}

func (c *vmCluster) Reconfigure(ctx context.Context, hardening profile.Profile) error {
	return c.plane.Reconfigure(ctx, hardening)
}

func (c *vmCluster) Stop(ctx context.Context) error {
	c.End()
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
