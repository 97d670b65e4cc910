// Package local provides clusters that are a real control plane on this machine, with no nodes.
package local

import (
	"context"
	"errors"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/controlplane"
)

// Provider starts local control planes.
type Provider struct {
	Assets asset.Store
}

// Name is "local".
func (Provider) Name() string {
	return "local"
}

// Capabilities are admission, including the imitation of OpenShift's, and policy engines.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission, capability.SCC, capability.PolicyEngine}
}

// Available fails anywhere but on Linux.
func (Provider) Available(context.Context) error {
	if runtime.GOOS != "linux" {
		return errors.New("the control plane of Kubernetes is released for Linux only; run gauntlet in a Linux machine")
	}
	return nil
}

// Remove has nothing to do: the kernel ends the programs when their parent dies.
func (Provider) Remove(context.Context, string) error {
	return nil
}

// Start runs etcd in this process, and the API server and the controller manager as its children.
func (p Provider) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	plane, err := controlplane.Start(ctx, p.Assets, spec, nil)
	if err != nil {
		return nil, err
	}
	return plane, nil
}
