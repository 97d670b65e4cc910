package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm/guest"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// imageReport has a reference and an archive for kind, and a folder for vm.
type imageReport struct {
	Kubernetes release.Version `json:"kubernetes"`
	Reference  string          `json:"reference,omitempty"`
	Archive    string          `json:"archive,omitempty"`
	Folder     string          `json:"folder,omitempty"`
}

type imageFlags struct {
	provider, kubernetes, debianMirror, out string
	policy                                  []string
}

// imageBuild is the work that the flags ask for, and what it will have made.
type imageBuild struct {
	imageReport
	run func(context.Context, progress.Func) error
}

func newImageCommand(global *globalFlags) *cobra.Command {
	options := &imageFlags{}
	build := &cobra.Command{
		Use:   "build",
		Short: "Build and cache a node image for kind, or the guest for vm",
		Long: `Build an image from Debian's packages, Kubernetes' programs and Go modules, unless it is cached, and print where it is.
This needs Go, apt and dpkg, and for the guest QEMU. It needs no root, engine or registry.`,
		Example: "  gauntlet image build\n  gauntlet image build --provider vm\n  gauntlet image build --provider vm --policy site.cil --out my-guest",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return options.run(command, global) },
	}
	flags := build.Flags()
	flags.StringVar(&options.provider, "provider", "kind", "`name` of the provider that the image is for: kind or vm")
	flags.StringVar(&options.kubernetes, "kubernetes", release.DefaultKubernetes, "`version`, like 1.30 or 1.30.3")
	flags.StringVar(&options.debianMirror, "debian-mirror", "", "`URL` of a Debian archive (default: the one that apt uses)")
	flags.StringVar(&options.out, "out", "", "new `folder` for a guest of your own, to use with --guest")
	flags.StringArrayVar(&options.policy, "policy", nil, "`file` of an SELinux module (.cil or .pp) for that guest; can be repeated")
	completeWith(build, "provider", []string{"kind", "vm"})

	image := &cobra.Command{Use: "image", Short: "Make the images of nodes without a registry"}
	image.AddCommand(build)
	return image
}

func (f *imageFlags) run(command *cobra.Command, global *globalFlags) error {
	version, err := release.Kubernetes(f.kubernetes)
	if err != nil {
		return fmt.Errorf("--kubernetes: %w", err)
	}
	assets, err := global.assets(command)
	if err != nil {
		return err
	}
	build, err := f.plan(assets, version)
	if err != nil {
		return err
	}
	ctx := watchInterrupts(command.Context()).stop
	if err := showProgress(ctx, f.provider+" image "+version.String(), func(report progress.Func) error { return build.run(ctx, report) }); err != nil {
		return untested(err)
	}
	switch {
	case global.output == formatJSON:
		err = report.JSON(command.OutOrStdout(), build.imageReport)
	case build.Folder != "":
		_, err = fmt.Fprintln(command.OutOrStdout(), build.Folder)
	default:
		_, err = fmt.Fprintln(command.OutOrStdout(), build.Reference, build.Archive)
	}
	return untested(err)
}

func (f *imageFlags) plan(assets asset.Store, version release.Version) (imageBuild, error) {
	guests := guest.Builder{Assets: assets, DebianMirror: f.debianMirror}
	switch isOwn := f.out != "" || len(f.policy) > 0; {
	case f.provider != "kind" && f.provider != "vm":
		return imageBuild{}, fmt.Errorf("--provider: %q has no image; use kind or vm", f.provider)
	case isOwn && (f.provider != "vm" || f.out == ""):
		return imageBuild{}, errors.New("a guest of your own needs both --provider vm and --out")
	case isOwn:
		return f.planOwnGuest(guests, version)
	case f.provider == "vm":
		return imageBuild{
			imageReport{Kubernetes: version, Folder: string(guest.InCache(assets, version))},
			func(ctx context.Context, report progress.Func) error { return guests.Build(ctx, version, report) },
		}, nil
	default:
		return imageBuild{
			imageReport{Kubernetes: version, Reference: nodeimage.Reference(version), Archive: nodeimage.Archive(assets, version)},
			func(ctx context.Context, report progress.Func) error {
				return nodeimage.Builder{Assets: assets, DebianMirror: f.debianMirror}.Build(ctx, version, report)
			},
		}, nil
	}
}

func (f *imageFlags) planOwnGuest(guests guest.Builder, version release.Version) (imageBuild, error) {
	folder, err := filepath.Abs(f.out)
	if _, statErr := os.Lstat(folder); statErr == nil {
		err = fmt.Errorf("--out: %s exists; remove it, or name a new folder", f.out)
	}
	modules := make([]profile.PolicyModule, len(f.policy))
	for i := 0; err == nil && i < len(modules); i++ {
		modules[i], err = scenariofile.ReadPolicyModule(f.policy[i], limit.ReadFile)
	}
	return imageBuild{
		imageReport{Kubernetes: version, Folder: folder},
		func(ctx context.Context, report progress.Func) error {
			return guests.BuildOwn(ctx, version, modules, folder, report)
		},
	}, cmp.Or(err, setup.CheckModuleNames(modules))
}
