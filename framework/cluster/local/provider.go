// Package local runs a real control plane as processes, with no root and no container engine.
// It has no kubelet, so it proves admission and nothing after it.
package local

import (
	"context"
	"errors"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
)

// Provider starts local control planes.
type Provider struct {
	Assets asset.Store
}

// Name is "local".
func (Provider) Name() string {
	return "local"
}

// Capabilities is admission alone.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission}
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
	binaries, err := p.Assets.Kubernetes(ctx, spec.Kubernetes, []string{apiServer, controllerManager}, spec.Progress)
	if err != nil {
		return nil, err
	}
	spec.Progress.Begin("starting the control plane")
	ctx, cancel := timeout.Within(ctx, spec.Timeouts.WithDefaults().Start, "starting the control plane")
	defer cancel()

	plane := &controlPlane{spec: spec, binaries: binaries, failure: make(chan error, 1)}
	for _, step := range []func(context.Context) error{
		plane.writeCredentials,
		plane.startEtcd,
		plane.startAPIServer,
		plane.startControllerManager,
	} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, plane.Stop(ctx))
		}
	}
	return plane, nil
}
