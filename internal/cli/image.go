package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

type imageFlags struct {
	provider, kubernetes, debianMirror, out, hostPolicy string
	policy                                              []string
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
	flags.StringVar(&options.provider, "provider", provider.ImageBuilderNames()[0], "`name` of the provider that the image is for: "+strings.Join(provider.ImageBuilderNames(), " or "))
	flags.StringVar(&options.kubernetes, "kubernetes", "", "`version`, like 1.30 or 1.30.3 (default: that of a case which names none)")
	flags.StringVar(&options.debianMirror, "debian-mirror", "", "`URL` of a Debian archive (default: the one that apt uses)")
	flags.StringVar(&options.out, "out", "", "new `folder` for a guest of your own, to use with --guest")
	flags.StringArrayVar(&options.policy, "policy", nil, "`file` of an SELinux module (.cil or .pp) for that guest; can be repeated")
	flags.StringVar(&options.hostPolicy, "host-policy", "", "`path` of a real host's SELinux policy for that guest: a copy of its store, or a folder of its packages")
	completeWith(build, "provider", provider.ImageBuilderNames())

	image := &cobra.Command{Use: "image", Short: "Make the images of nodes without a registry"}
	image.AddCommand(build)
	return image
}

func (f *imageFlags) run(command *cobra.Command, global *globalFlags) error {
	version, err := release.Kubernetes(cmp.Or(f.kubernetes, defaultKubernetes(command)))
	if err != nil {
		return fmt.Errorf("--kubernetes: %w", err)
	}
	assets, err := given(command).Assets()
	if err != nil {
		return err
	}
	build, err := f.plan(assets, version)
	if err != nil {
		return err
	}
	ctx := execute.WatchInterrupts(command.Context()).Stop
	if err := showProgress(ctx, f.provider+" image "+version.String(), func(report progress.Func) error { return build.Build(ctx, report) }); err != nil {
		return exit.Untested(err)
	}
	if build.Folder != "" {
		return exit.Untested(global.print(command, build, printText(fmt.Sprintln(build.Folder))))
	}
	return exit.Untested(global.print(command, build, printText(fmt.Sprintln(build.Reference, build.Archive))))
}

func (f *imageFlags) plan(assets asset.Store, version release.Version) (bake.Plan, error) {
	builder, err := provider.ImageBuilderNamed(f.provider, assets)
	if err != nil {
		return bake.Plan{}, err
	}
	request := bake.Request{Kubernetes: version, DebianMirror: f.debianMirror, Out: f.out}
	if f.hostPolicy != "" {
		if _, err := os.Stat(f.hostPolicy); err != nil {
			return bake.Plan{}, fmt.Errorf("--host-policy: %w; name a copy of the host's /var/lib/selinux/targeted", err)
		}
		request.HostPolicy, _ = filepath.Abs(f.hostPolicy) // it has just been found
	}
	for _, file := range f.policy {
		module, err := scenariofile.ReadPolicyModule(file, limit.ReadFile)
		if err != nil {
			return bake.Plan{}, err
		}
		request.Modules = append(request.Modules, module)
	}
	return builder.PlanImage(request)
}
