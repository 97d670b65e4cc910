package controlplane

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/sccwebhook"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Start returns a control plane whose API server answers. With a link, it also runs a scheduler and the controllers for
// nodes and Services. After an error, nothing is left running.
func Start(ctx context.Context, assets asset.Store, spec cluster.Spec, link *NodeLink) (_ *ControlPlane, err error) {
	plane := &ControlPlane{spec: spec, assets: assets, link: link, failure: make(chan error, 1), stopScheduler: func() error { return nil }}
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

// listenForSCC starts the SCC webhook. It must run before startEgress, whose proxy needs the webhook's address.
func (c *ControlPlane) listenForSCC(ctx context.Context) (err error) {
	if c.spec.Profile.OpenShift == nil {
		return nil
	}
	if c.scc, err = sccwebhook.Listen(ctx, *c.spec.Profile.OpenShift); err == nil {
		c.stops = append(c.stops, c.scc.Close)
	}
	return err
}

func (c *ControlPlane) installSCC(ctx context.Context) error {
	if c.scc == nil {
		return nil
	}
	return c.scc.Install(ctx, c.RESTConfig())
}
