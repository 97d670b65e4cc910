package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
)

type upFlags struct {
	overrideFlags
	clusterFlags
	policyFlags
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
	options.policyFlags.register(command)
	return command
}

func (u *upFlags) run(command *cobra.Command, global *globalFlags, selectors []string) error {
	settings, candidates, err := u.settings(command)
	if err != nil {
		return err
	}
	if candidates[0].Capabilities().Has(capability.UserCluster) {
		return fmt.Errorf("--provider %s is a cluster that is up already; use it with gauntlet run", u.provider)
	}
	u.defaultKubernetes = defaultKubernetes(command)
	wanted, err := u.wantedCase(selectors, func(file asset.File) ([]byte, error) { return settings.Assets.File(command.Context(), file) })
	if err != nil {
		return err
	}
	kept, err := execute.StartKept(execute.WatchInterrupts(command.Context()), wanted, candidates, settings, global.output)
	if kept == nil {
		return err
	}
	return exit.Untested(global.print(command, kept, printText(fmt.Sprintln(execute.KeptAdvice(*kept)))))
}

// wantedCase returns the case whose cluster is to be started, or one that has nothing but the flags' cluster.
func (u *upFlags) wantedCase(selectors []string, fetch chart.Fetch) (scenario.Case, error) {
	if len(selectors) > 0 && len(u.policies) > 0 {
		return scenario.Case{}, errors.New("a case names its own policies, in cluster.policies; leave --policy out")
	}
	if len(selectors) > 0 {
		c, err := u.resolveOne(selectors[0], nil)
		c.Unrunnable = nil
		return c, err
	}
	wanted, request, err := u.describeCluster(profile.Request{})
	if err == nil {
		request.Policies, err = u.readPolicies(policies.Reader{Kubernetes: wanted.Kubernetes, Namespace: u.namespace, Fetch: fetch})
	}
	if err == nil {
		wanted.Profile, err = profile.Resolve(request)
	}
	return scenario.Case{Cluster: wanted}, err
}
