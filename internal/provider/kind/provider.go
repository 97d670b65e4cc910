// Package kind runs real nodes as containers, on Docker or Podman.
//
// kind's library makes the containers and writes kubeadm's configuration. This package then runs kubeadm itself, since
// kind has no step between the two in which to protect the host, cannot be cancelled, and joins nodes anonymously.
package kind

import (
	"context"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// Provider starts kind clusters.
type Provider struct {
	nodes.InEngine
	Assets asset.Store
}

// Name is "kind".
func (Provider) Name() string {
	return "kind"
}

// Capabilities are admission and nodes.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission, capability.Node, capability.SeveralNodes}
}

// Available fails only if no engine is installed.
func (Provider) Available(ctx context.Context) error {
	_, err := engine.Find(ctx)
	return err
}

// Examine checks the engine's machine.
func (Provider) Examine(ctx context.Context, kubernetes release.Version) ([]nodes.Obstacle, error) {
	return nodes.ExamineEngine(ctx, nodes.Demand{MemoryMB: 2000, DiskMB: 3000}, kubernetes)
}

// Site is the engine and, for Docker, its address.
func (Provider) Site(ctx context.Context) string {
	found, _ := engine.Find(ctx)
	return found.Site(ctx)
}

// Remove deletes the cluster's nodes and their volumes.
func (Provider) Remove(ctx context.Context, name string) error {
	if err := nodes.CheckName(name); err != nil {
		return err
	}
	engine, err := engine.Find(ctx)
	if err != nil {
		return err
	}
	return engine.Remove(ctx, clusterLabel(name))
}

// Start creates the nodes and sets up Kubernetes on them.
func (p Provider) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	if err := errors.Join(nodes.CheckName(spec.Name), checkSysctlNames(spec.Profile.Nodes.Sysctls)); err != nil {
		return nil, err
	}
	spec.Timeouts = spec.Timeouts.WithDefaults()
	engine, err := engine.Find(ctx)
	if err != nil {
		return nil, err
	}
	if err := nodes.CheckUnused(ctx, engine, spec.Name, clusterLabel(spec.Name)); err != nil {
		return nil, err
	}
	if err := nodes.RefuseUnfit(ctx, p, spec.Kubernetes); err != nil {
		return nil, err
	}
	image, err := p.ensureImage(ctx, engine, spec)
	if err != nil {
		return nil, err
	}
	c := newCluster(ctx, spec, engine, image, p.Assets.Offline)
	if err := c.start(ctx); err != nil {
		return nil, nodes.Abandon(ctx, c, spec.Timeouts.Cleanup, err)
	}
	return c, nil
}

// clusterLabel is kind's label on each of a cluster's containers.
func clusterLabel(name string) string {
	return "io.x-k8s.kind.cluster=" + name
}
