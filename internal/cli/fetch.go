package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

type fetchedRelease struct {
	Kubernetes release.Version `json:"kubernetes"`
	Folder     string          `json:"folder"`
}

type fetchReport struct {
	Releases []fetchedRelease `json:"releases"`
	Engines  []fetchedEngine  `json:"engines,omitempty"`
}

type fetchedEngine struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Folder  string `json:"folder"`
}

func newFetchCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "fetch VERSION... | ENGINE...",
		Short:   "Cache the programs of a control plane or of a policy engine, for use without a network",
		Example: "  gauntlet fetch 1.30 1.34.3\n  gauntlet fetch gatekeeper kyverno",
		Args:    withUsage(cobra.MinimumNArgs(1)),
		RunE: func(command *cobra.Command, arguments []string) error {
			versions, programs, err := parseFetched(arguments)
			assets, assetsErr := given(command).Assets()
			if err = cmp.Or(assetsErr, err); err != nil {
				return err
			}
			fetched, err := fetchAll(execute.WatchInterrupts(command.Context()).Stop, assets, versions, programs)
			if err != nil {
				return exit.Untested(err)
			}
			var text strings.Builder
			for _, one := range fetched.Releases {
				fmt.Fprintln(&text, one.Kubernetes, one.Folder)
			}
			for _, one := range fetched.Engines {
				fmt.Fprintln(&text, one.Name, one.Version, one.Folder)
			}
			return exit.Untested(global.print(command, fetched, printText(text.String())))
		},
	}
}

func parseFetched(arguments []string) (versions []release.Version, programs []asset.Program, _ error) {
	known := map[string]asset.Program{}
	for _, engine := range product.HostedEngines() {
		known[engine.Program().Name] = engine.Program()
	}
	for _, argument := range arguments {
		if program, isEngine := known[argument]; isEngine {
			programs = append(programs, program)
			continue
		}
		version, err := release.Kubernetes(argument)
		if err != nil {
			return nil, nil, fmt.Errorf("%w; for a policy engine, write %s", err, strings.Join(slices.Sorted(maps.Keys(known)), " or "))
		}
		versions = append(versions, version)
	}
	return versions, programs, nil
}

func fetchAll(ctx context.Context, assets asset.Store, versions []release.Version, programs []asset.Program) (fetchReport, error) {
	fetched := fetchReport{Releases: []fetchedRelease{}}
	for _, version := range versions {
		if err := showProgress(ctx, "Kubernetes "+version.String(), func(report progress.Func) error {
			folder, err := assets.Kubernetes(ctx, version, []string{"kube-apiserver", "kube-controller-manager"}, report)
			fetched.Releases = append(fetched.Releases, fetchedRelease{Kubernetes: version, Folder: folder})
			return err
		}); err != nil {
			return fetched, err
		}
	}
	for _, program := range programs {
		if err := showProgress(ctx, program.Name, func(report progress.Func) error {
			folder, err := assets.Program(ctx, program, report)
			fetched.Engines = append(fetched.Engines, fetchedEngine{Name: program.Name, Version: program.Version, Folder: folder})
			return err
		}); err != nil {
			return fetched, err
		}
	}
	return fetched, nil
}

// showProgress shows slow work on standard error, which leaves standard output to the answer.
func showProgress(ctx context.Context, title string, work func(progress.Func) error) error {
	screen := display.New(display.JSON, "")
	defer screen.Close()
	activity := screen.Activity(title)
	defer activity.Close()
	err := work(activity.Update)
	if err != nil && ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return err
}
