// Package rke2 runs RKE2 itself, in containers that have systemd.
package rke2

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

// Provider starts clusters of RKE2.
type Provider struct {
	nodes.InEngine
	Assets asset.Store
	// Image has systemd and iptables. The default is a node image that gauntlet has built, or else the one in RKE2's tests.
	Image string

	// acceptsDouble can be set only by this package's tests.
	acceptsDouble bool
}

// Name is "rke2".
func (Provider) Name() string {
	return "rke2"
}

// Capabilities are those of real nodes, and RKE2's own checks and roles.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission, capability.Node, capability.SeveralNodes, capability.RKE2}
}

// Available fails only if no engine is installed, or Podman has no socket.
func (Provider) Available(ctx context.Context) error {
	_, err := engine.FindWithAPI(ctx)
	return err
}

// Serves returns why RKE2 cannot run that version and profile. With noDownload, a release that must be downloaded is refused.
func (p Provider) Serves(ctx context.Context, kubernetes release.Version, hardening profile.Profile, noDownload bool) error {
	switch {
	case !kubernetes.AtLeast(1, 21, 0):
		return errors.New("it is for RKE2 1.21 and later")
	case hardening.Has(profile.CIS):
		return fmt.Errorf("RKE2 hardens its components in its own way; use the profile %s", profile.RKE2CIS)
	case slices.Contains(chosen(hardening.RKE2.Config, "cni"), "none"):
		return errors.New("with cni: none no node becomes Ready; name one of RKE2's own, such as canal")
	case !kubernetes.AtLeast(1, 25, 0) && !hardening.HasRKE2sAdmission(kubernetes):
		return fmt.Errorf("before 1.25 RKE2 takes no admission file; use %s or %s, with no exemption", profile.Privileged, profile.RKE2CIS)
	}
	return p.has(ctx, hardening.RKE2.ReleaseFor(kubernetes), noDownload)
}

// CheckStock checks that a release and an image for its nodes are there, or can be downloaded.
func (p Provider) CheckStock(ctx context.Context, kubernetes release.Version) error {
	return p.has(ctx, release.FirstRKE2(kubernetes), false)
}

func (p Provider) has(ctx context.Context, wanted release.RKE2, noDownload bool) error {
	releases := p.Assets
	releases.Offline = releases.Offline || noDownload
	if err := releases.HasRKE2(ctx, wanted); err != nil {
		return err
	}
	containers, _ := engine.Find(ctx) // Available says what is wrong
	if _, err := p.findImage(ctx, containers); errors.Is(err, asset.ErrUnavailable) {
		return err
	}
	return nil
}

// Site is the engine's address.
func (Provider) Site(ctx context.Context) string {
	containers, _ := engine.Find(ctx)
	return containers.Site(ctx)
}

// Examine checks the engine's machine.
func (Provider) Examine(ctx context.Context, kubernetes release.Version) ([]nodes.Obstacle, error) {
	return nodes.ExamineEngine(ctx, nodes.Demand{MemoryMB: 4000, DiskMB: 9000, NeedsRoot: true}, kubernetes)
}

// Remove deletes the cluster's nodes and their volumes.
func (Provider) Remove(ctx context.Context, name string) error {
	if err := nodes.CheckName(name); err != nil {
		return err
	}
	containers, err := engine.Find(ctx)
	if err != nil {
		return err
	}
	return containers.Remove(ctx, engine.LabelOf(name))
}

// Start installs RKE2 on new nodes. If RKE2 refuses to run there, the error wraps cluster.ErrNodeRefused and has its line.
func (p Provider) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	spec.Timeouts = spec.Timeouts.WithDefaults()
	containers, err := engine.FindWithAPI(ctx)
	if err = errors.Join(err, nodes.CheckName(spec.Name)); err != nil {
		return nil, err
	}
	if err := p.Serves(ctx, spec.Kubernetes, spec.Profile, false); err != nil {
		return nil, cluster.Unprovable(err.Error())
	}
	if err := nodes.CheckUnused(ctx, containers, spec.Name, engine.LabelOf(spec.Name)); err != nil {
		return nil, err
	}
	if err := nodes.RefuseUnfit(ctx, p, spec.Kubernetes); err != nil {
		return nil, err
	}
	c := &rke2Cluster{provider: p, engine: containers, spec: spec, release: spec.Profile.RKE2.ReleaseFor(spec.Kubernetes), token: rand.Text()}
	if c.files, err = p.Assets.RKE2(ctx, c.release, spec.Progress); err != nil {
		return nil, err
	}
	if p.Assets.Offline {
		if err := checkAddOnImages(spec.Profile.RKE2.Config, c.release.Kubernetes, c.files.Images); err != nil {
			return nil, err
		}
	}
	if c.image, err = p.ensureImage(ctx, containers, spec.Progress); err != nil {
		return nil, err
	}
	c.Life = nodes.NewLife(ctx, spec.Progress)
	if err := c.start(ctx); err != nil {
		return nil, nodes.Abandon(ctx, c, spec.Timeouts.Cleanup, err)
	}
	return c, nil
}
