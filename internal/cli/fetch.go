package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

type fetchedRelease struct {
	Kubernetes release.Version `json:"kubernetes"`
	Folder     string          `json:"folder"`
}

type fetchReport struct {
	Releases []fetchedRelease `json:"releases"`
}

func newFetchCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:     "fetch VERSION...",
		Short:   "Cache the control plane's programs, for use without a network",
		Example: "  gauntlet fetch 1.30 1.34.3",
		Args:    withUsage(cobra.MinimumNArgs(1)),
		RunE: func(command *cobra.Command, arguments []string) error {
			releases := make([]fetchedRelease, len(arguments))
			assets, err := given(command).Assets()
			for i := 0; err == nil && i < len(arguments); i++ {
				releases[i].Kubernetes, err = release.Kubernetes(arguments[i])
			}
			if err != nil {
				return err
			}
			ctx := execute.WatchInterrupts(command.Context()).Stop
			for i, wanted := range releases {
				err := showProgress(ctx, "Kubernetes "+wanted.Kubernetes.String(), func(report progress.Func) (err error) {
					releases[i].Folder, err = assets.Kubernetes(ctx, wanted.Kubernetes, []string{"kube-apiserver", "kube-controller-manager"}, report)
					return err
				})
				if err != nil {
					return exit.Untested(err)
				}
			}
			var text strings.Builder
			for _, fetched := range releases {
				fmt.Fprintln(&text, fetched.Kubernetes, fetched.Folder)
			}
			return exit.Untested(global.print(command, fetchReport{Releases: releases}, printText(text.String())))
		},
	}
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
