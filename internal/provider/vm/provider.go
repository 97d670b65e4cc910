// Package vm runs the local control plane with one real node in a virtual machine, whose own kernel can enforce SELinux.
package vm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/qemu"
)

// Options are the user's choices about the guest.
type Options struct {
	// Image is a guest to use instead of those in the cache.
	Image guest.Image `json:"image,omitempty"`
	// Network lets the guest reach all that the host can, unless the assets are offline.
	Network bool `json:"network,omitempty"`
}

// Provider starts clusters with a node in QEMU.
type Provider struct {
	Assets asset.Store
	Options
}

// Name is "vm".
func (Provider) Name() string {
	return "vm"
}

// Capabilities are those of local, a node and SELinux.
func (Provider) Capabilities() capability.Set {
	return capability.Set{capability.Admission, capability.SCC, capability.Node, capability.SELinux}
}

const buildCommand = "gauntlet image build --provider vm"

// Available fails without QEMU, and until there is a guest image.
func (p Provider) Available(context.Context) error {
	if err := guest.Supported(); err != nil {
		return err
	}
	if p.Image == "" && len(guest.Cached(p.Assets)) == 0 {
		return errors.New("there is no guest image; run `" + buildCommand + "`")
	}
	return nil
}

// Examine checks that there is a guest of that version, and whether it would be emulated.
func (p Provider) Examine(_ context.Context, kubernetes release.Version) (obstacles []nodes.Obstacle, _ error) {
	if _, _, err := p.chooseImage(cluster.Spec{Kubernetes: kubernetes, AnyPatch: true}); err != nil {
		obstacles = append(obstacles, nodes.Obstacle{
			Problem: "there is no guest of Kubernetes " + kubernetes.Series(), Remedy: fmt.Sprintf("run `%s --kubernetes %s`", buildCommand, kubernetes), IsCertain: true,
		})
	}
	if !qemu.HasKVM() {
		obstacles = append(obstacles, nodes.Obstacle{
			Problem: "KVM cannot be used, so the guest is emulated and slow", Remedy: "if /dev/kvm exists, run `sudo usermod --append --groups kvm $USER`",
		})
	}
	return obstacles, nil
}

// Remove has nothing to do: the kernel ends QEMU and the control plane when their parent dies.
func (Provider) Remove(context.Context, string) error {
	return nil
}

// Start boots the guest while the control plane starts, and then joins the two.
func (p Provider) Start(ctx context.Context, spec cluster.Spec) (cluster.Cluster, error) {
	image, kubernetes, err := p.chooseImage(spec)
	if err != nil {
		return nil, err
	}
	about, err := image.About()
	if err != nil {
		return nil, err
	}
	spec.Kubernetes = kubernetes
	spec.Timeouts = spec.Timeouts.WithDefaults()
	c := &vmCluster{
		Life: nodes.NewLife(ctx, spec.Progress), spec: spec, assets: p.Assets, image: image, about: about,
		network: p.Network && !p.Assets.Offline, booted: make(chan struct{}),
	}
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(err, c.Stop(ctx))
	}
	return c, nil
}

func (p Provider) chooseImage(spec cluster.Spec) (guest.Image, release.Version, error) {
	fits := func(version release.Version) bool {
		return version == spec.Kubernetes || spec.AnyPatch && version.Series() == spec.Kubernetes.Series()
	}
	if p.Image != "" {
		version, err := p.Image.Kubernetes()
		if err == nil && !fits(version) {
			err = fmt.Errorf("the guest %s has Kubernetes %s, and the case asks for %s; use --kubernetes %[2]s", p.Image, version, spec.Kubernetes)
		}
		return p.Image, version, err
	}
	cached := guest.Cached(p.Assets)
	if slices.Contains(cached, spec.Kubernetes) {
		cached = []release.Version{spec.Kubernetes}
	}
	for _, version := range slices.Backward(cached) {
		if fits(version) {
			return guest.InCache(p.Assets, version), version, nil
		}
	}
	return "", release.Version{}, fmt.Errorf("a guest image of Kubernetes %s is %w; run `%s --kubernetes %[1]s`", spec.Kubernetes, asset.ErrUnavailable, buildCommand)
}

// PlanImage plans the build of the guest in the cache, or of a custom guest in the user's folder.
func (p Provider) PlanImage(request bake.Request) (bake.Plan, error) {
	version := request.Kubernetes
	builder := guest.Builder{Assets: p.Assets, DebianMirror: request.DebianMirror, Modules: request.Modules, HostPolicy: request.HostPolicy}
	if request.Out == "" && request.IsCustom() {
		return bake.Plan{}, bake.ErrOwnGuest
	}
	if request.Out == "" {
		return bake.Plan{
			Kubernetes: version, Folder: string(guest.InCache(p.Assets, version)),
			Build: func(ctx context.Context, report progress.Func) error { return builder.Build(ctx, version, report) },
		}, nil
	}
	folder, err := filepath.Abs(request.Out)
	if _, statErr := os.Lstat(folder); statErr == nil {
		err = fmt.Errorf("--out: %s exists; remove it, or name a new folder", request.Out)
	}
	return bake.Plan{
		Kubernetes: version, Folder: folder,
		Build: func(ctx context.Context, report progress.Func) error {
			return builder.BuildOwn(ctx, version, folder, report)
		},
	}, cmp.Or(err, setup.CheckModuleNames(request.Modules))
}
