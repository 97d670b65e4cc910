// Package controlplane runs etcd, an API server and a controller manager on this machine, for the providers local and vm.
package controlplane

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"k8s.io/client-go/rest"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/base/pki"
	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/sccwebhook"
)

// ControlPlane is a running control plane. It is also a cluster.Cluster with no nodes.
type ControlPlane struct {
	spec     cluster.Spec
	binaries string
	assets   asset.Store
	// link is nil where there are no nodes.
	link *NodeLink
	// scc is nil unless the profile is OpenShift's.
	scc *sccwebhook.Server

	authority pki.Authority
	admin     pki.Pair
	etcd      *etcdserver.EtcdServer
	isSeeded  bool
	etcdURL   string
	address   string

	// stops undo the steps of the start. Stop calls them in reverse.
	stops                                               []func() error
	failure                                             chan error
	stopAPIServer, stopControllerManager, stopScheduler func() error
}

// RESTConfig has an administrator's credentials.
func (c *ControlPlane) RESTConfig() *rest.Config {
	return &rest.Config{
		Host: "https://" + c.address,
		TLSClientConfig: rest.TLSClientConfig{
			CAData: c.authority.PEM(), CertData: c.admin.Cert, KeyData: c.admin.Key,
		},
	}
}

// Traits say that the programs run on this machine.
func (c *ControlPlane) Traits() cluster.Traits {
	return cluster.Traits{
		ControlPlane: Host(c.spec.WorkDir), EmbeddedEtcd: c.path("etcd"),
		OnLoopback: c.link == nil, Assets: &c.assets,
		BeforeKeep: func(ctx context.Context) error { return saveInventory(ctx, c.RESTConfig(), c.spec.WorkDir) },
	}
}

// Nodes is empty.
func (*ControlPlane) Nodes() []cluster.Node {
	return nil
}

// Failure receives the cause if a component dies.
func (c *ControlPlane) Failure() <-chan error {
	return c.failure
}

// Stop kills the components, because their state is thrown away and a graceful shutdown of the API server takes seconds.
func (c *ControlPlane) Stop(context.Context) error {
	var faults []error
	for _, stop := range slices.Backward(c.stops) {
		faults = append(faults, stop())
	}
	c.stops = nil
	return errors.Join(faults...)
}

// fail records the first death of a component.
func (c *ControlPlane) fail(cause error) {
	select {
	case c.failure <- cause:
	default:
	}
}

func (c *ControlPlane) path(name string) string {
	return filepath.Join(c.spec.WorkDir, name)
}

func (c *ControlPlane) logPath(component string) string {
	return filepath.Join(c.spec.LogDir, component+".log")
}

// run starts a component, whose exit counts as the cluster's failure unless stop caused it.
func (c *ControlPlane) run(component string, flags profile.Flags) (stop func() error, err error) {
	command := exec.Command(filepath.Join(c.binaries, component), flags.Arguments()...)
	command.Dir = c.spec.WorkDir
	// The user's proxy and kubeconfig variables must not reach it. Rarer garbage collection shortens the start.
	command.Env = []string{"GOGC=300"}
	if stop, err = process.Supervise(command, c.logPath(component), c.fail); err == nil {
		c.stops = append(c.stops, stop)
	}
	return stop, err
}
