// Package local runs a real control plane as processes, with no root and no container engine.
// It has no kubelet, so it proves admission and nothing after it.
package local

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Provider starts local control planes.
type Provider struct {
	Assets asset.Store
}

// Name is "local".
func (Provider) Name() string {
	return "local"
}

// Capabilities is admission alone, with the model of OpenShift's.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission, capability.SCC}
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
	plane, err := start(ctx, p.Assets, spec, nil)
	if err != nil {
		return nil, err
	}
	return plane, nil
}

func start(ctx context.Context, assets asset.Store, spec cluster.Spec, link *NodeLink) (_ *ControlPlane, err error) {
	plane := &ControlPlane{spec: spec, cache: assets.Cache, link: link, failure: make(chan error, 1), stopScheduler: func() error { return nil }}
	programs := []string{apiServer, controllerManager}
	steps := []func(context.Context) error{
		plane.writeCredentials, plane.listenForSCC, plane.startEtcd, plane.plantSeed, plane.startAPIServer, plane.saveSeed,
		plane.installSCC, plane.startControllerManager, plane.watchForHang,
	}
	if link != nil {
		programs = append(programs, scheduler)
		steps = append(slices.Insert(steps, 2, plane.writeNodeFiles, plane.startEgress), plane.startScheduler)
	}
	// The components run in the work folder, and some of their flags have its path.
	if plane.spec.WorkDir, err = filepath.Abs(spec.WorkDir); err != nil {
		return nil, err
	}
	if plane.binaries, err = assets.Kubernetes(ctx, spec.Kubernetes, programs, spec.Progress); err != nil {
		return nil, err
	}
	spec.Progress.Begin("starting the control plane")
	ctx, cancel := timeout.Within(ctx, spec.Timeouts.WithDefaults().Start, "starting the control plane")
	defer cancel()
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, plane.Stop(ctx))
		}
	}
	return plane, nil
}
