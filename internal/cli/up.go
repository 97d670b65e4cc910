package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

type upFlags struct {
	overrideFlags
	clusterFlags
}

func newUpCommand(global *globalFlags) *cobra.Command {
	options := &upFlags{}
	command := &cobra.Command{
		Use:   "up [SCENARIO/CASE | FILE/CASE]",
		Short: "Start a hardened cluster, prove it, and leave it running",
		Long: `Start the cluster that a case would run on, or else the one that the flags describe, and deploy nothing.
It runs until gauntlet down.`,
		Example:           "  gauntlet up --kubernetes 1.30 --profile rke2-cis\n  gauntlet up --provider kind",
		Args:              withUsage(cobra.MaximumNArgs(1)),
		ValidArgsFunction: completeSelector,
		RunE: func(command *cobra.Command, selectors []string) error {
			return options.run(command, global, selectors)
		},
	}
	options.overrideFlags.register(command)
	options.clusterFlags.register(command)
	return command
}

func (u *upFlags) run(command *cobra.Command, global *globalFlags, selectors []string) error {
	settings, candidates, err := u.settings(command, global)
	if err != nil {
		return err
	}
	if candidates[0].Capabilities().Has(capability.Borrowed) {
		return fmt.Errorf("--provider %s is a cluster that is up already; use it with gauntlet run", u.provider)
	}
	wanted, err := u.wantedCase(selectors)
	if err != nil {
		return err
	}
	kept, err := execute.StartKept(execute.WatchInterrupts(command.Context()), wanted, candidates, settings, global.output)
	switch {
	case kept == nil:
		return err
	case global.output == display.JSON:
		return exit.Untested(report.JSON(command.OutOrStdout(), kept))
	default:
		_, err = fmt.Fprintln(command.OutOrStdout(), execute.KeptAdvice(*kept))
		return exit.Untested(err)
	}
}

// wantedCase returns the case whose cluster is to be started, or one that has nothing but the flags' cluster.
func (u *upFlags) wantedCase(selectors []string) (scenario.Case, error) {
	if len(selectors) > 0 {
		cases, err := u.resolve(selectors, nil)
		if err != nil {
			return scenario.Case{}, err
		}
		if len(cases) > 1 {
			return scenario.Case{}, fmt.Errorf("%s has %d cases; name one, such as %s", selectors[0], len(cases), cases[0].Selector)
		}
		cases[0].Unrunnable = nil
		return cases[0], nil
	}
	if u.rke2 == "" {
		u.kubernetes = cmp.Or(u.kubernetes, release.DefaultKubernetes)
	}
	overrides, err := u.parse()
	if err != nil {
		return scenario.Case{}, err
	}
	hardening, err := profile.Resolve(profile.Request{Kubernetes: overrides.Kubernetes, Names: overrides.Profiles, RKE2: overrides.RKE2})
	return scenario.Case{Cluster: scenario.Cluster{Kubernetes: overrides.Kubernetes, AnyPatch: overrides.AnyPatch, Profile: hardening}}, err
}
