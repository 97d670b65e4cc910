// Package kind runs real nodes as containers, on Docker or Podman.
//
// kind's library makes the containers and writes kubeadm's configuration. This package then runs kubeadm itself, since
// kind has no step between the two in which to protect the host, cannot be cancelled, and joins nodes anonymously.
package kind

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// Provider starts kind clusters.
type Provider struct {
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
	_, err := findEngine(ctx)
	return err
}

// Site is the engine and, for Docker, its address.
func (Provider) Site(ctx context.Context) string {
	engine, _ := findEngine(ctx)
	if engine != docker {
		return string(engine)
	}
	return "docker at " + dockerHost(ctx)
}

// Remove deletes the cluster's nodes and their volumes.
func (Provider) Remove(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	engine, err := findEngine(ctx)
	if err != nil {
		return err
	}
	return engine.removeCluster(ctx, name)
}

// Start creates the nodes and sets up Kubernetes on them.
func (p Provider) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	if err := errors.Join(checkName(spec.Name), checkSysctlNames(spec.Profile.Nodes.Sysctls)); err != nil {
		return nil, err
	}
	spec.Timeouts = spec.Timeouts.WithDefaults()
	engine, err := findEngine(ctx)
	if err != nil {
		return nil, err
	}
	taken, err := engine.containers(ctx, spec.Name)
	if err != nil {
		return nil, err
	}
	if len(taken) > 0 {
		return nil, fmt.Errorf("a cluster named %s exists already; remove it with `gauntlet clean`", spec.Name)
	}
	image, err := p.ensureImage(ctx, engine, spec)
	if err != nil {
		return nil, err
	}
	c := newCluster(ctx, spec, engine, image, p.Assets.Offline)
	if err := c.start(ctx); err != nil {
		ctx, cancel := timeout.Within(context.WithoutCancel(ctx), spec.Timeouts.Cleanup, "removing the nodes")
		defer cancel()
		if stopErr := c.Stop(ctx); stopErr != nil {
			return nil, errors.Join(err, stopErr, cluster.ErrLeftovers)
		}
		return nil, err
	}
	return c, nil
}

var namePattern = regexp.MustCompile(`^gauntlet-[a-z0-9-]{0,20}[a-z0-9]$`)

// checkName keeps the provider away from the user's own kind clusters.
func checkName(name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%q cannot name a cluster; use a DNS label of at most 30 characters that starts with gauntlet-", name)
	}
	return nil
}
