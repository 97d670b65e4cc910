package guest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/qemu"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
)

// Builder builds guests. It needs no root: the disk is made from an archive, and the guest itself labels it.
type Builder struct {
	Assets asset.Store
	// DebianMirror is the address of a Debian archive. It defaults to the one that the host's apt uses.
	DebianMirror string
	// Modules are added to the policy, and replace any of the same name. HostPolicy is the path of a policy to use in place of Debian's.
	// Both are only for BuildOwn.
	Modules    []profile.PolicyModule
	HostPolicy string
}

// Supported returns why this machine can neither build nor run a guest.
func Supported() error {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return errors.New("the guest needs a host with Linux on amd64")
	}
	return qemu.Installed()
}

// Build puts the guest of a release in the cache, unless it is there.
func (b Builder) Build(ctx context.Context, version release.Version, report progress.Func) error {
	return cache(b.Assets).Fill(ctx, version, report, func(dir, target string) error {
		return (&build{Builder: b, version: version, dir: dir, image: Image(target), report: report}).run(ctx)
	})
}

// BuildOwn builds a guest in a new folder.
func (b Builder) BuildOwn(ctx context.Context, version release.Version, folder string, report progress.Func) error {
	dir, err := os.MkdirTemp(filepath.Dir(folder), filepath.Base(folder)+".partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	work := &build{Builder: b, version: version, dir: dir, image: Image(filepath.Join(dir, "image")), report: report}
	if err := work.run(ctx); err != nil {
		return err
	}
	return os.Rename(string(work.image), folder)
}

// build is one run of a Builder.
type build struct {
	Builder
	version release.Version
	about   About
	dir     string
	image   Image
	report  progress.Func

	debian     bake.Apt
	kubernetes string
	// contents are the files for the disk, gathered so far.
	contents []bake.Content
}

func (b *build) run(ctx context.Context) error {
	if err := errors.Join(Supported(), os.MkdirAll(b.image.policyDir(), 0o755)); err != nil {
		return err
	}
	for _, step := range []struct {
		task string
		run  func(context.Context) error
	}{
		{"getting Kubernetes", b.getKubernetes},
		{"downloading Debian's packages", b.addPackages},
		{"unpacking the kernel", b.addKernel},
		{"compiling the SELinux policy", b.addPolicy},
		{"making the images of pods", b.addPrograms},
		{"making the disk", b.makeDisk},
		{"labelling the disk in a first boot", b.provision},
	} {
		b.report.Begin(step.task)
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.task, err)
		}
	}
	about, err := json.Marshal(b.about)
	return errors.Join(err, os.WriteFile(b.image.aboutFile(), about, bake.FileMode), os.WriteFile(b.image.versionFile(), []byte(b.version.String()+"\n"), bake.FileMode))
}

func (b *build) provision(ctx context.Context) error {
	ctx, cancel := timeout.Within(ctx, 3*timeout.Config{}.WithDefaults().Start, "the first boot")
	defer cancel()
	machine, err := qemu.Boot(ctx, qemu.Config{
		Kernel: b.image.Kernel(), Disk: b.image.Disk(), KeepChanges: true, Scratch: b.dir, Console: filepath.Join(b.dir, "console.log"),
	})
	if err != nil {
		return err
	}
	_, err = machine.Exec(ctx, nil, "provision")
	// An emulated guest would take a quarter of a minute over each of these in every run.
	images := image.NewSupplier([]cluster.Node{unfinishedNode{Machine: machine}}, image.Options{})
	for _, user := range []string{"root", "1000"} {
		if err == nil {
			err = images.LoadToolbox(ctx, user)
		}
	}
	if err == nil {
		_, err = machine.Exec(ctx, nil, "label-disk")
	}
	return errors.Join(err, machine.Stop())
}

// unfinishedNode is a guest that has containerd, and no kubelet yet.
type unfinishedNode struct {
	*qemu.Machine
}

func (unfinishedNode) Name() string {
	return "guest"
}

func (unfinishedNode) RestartRuntime(context.Context, fs.FileMode) error {
	return errors.ErrUnsupported
}
