package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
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
	if u.provider == (existing.Provider{}).Name() {
		return errors.New("--provider existing is a cluster that is up already; use it with gauntlet run")
	}
	settings, candidates, err := u.settings(command, global)
	if err != nil {
		return err
	}
	wanted, err := u.wantedCase(selectors)
	if err != nil {
		return err
	}
	interrupts := watchInterrupts(command.Context())
	planned, err := planner.Make([]scenario.Case{wanted}, planner.Describe(interrupts.stop, candidates...))
	if err != nil {
		return untested(err)
	}
	if len(planned.Groups) == 0 {
		return untested(errors.New(planned.Unrun[0].Reason))
	}
	job := workerJob{Group: planned.Groups[0], workerSettings: settings}
	job.Group.Cases, job.Keep = nil, true

	screen := newDisplay(global.output, settings.Artifacts)
	defer screen.close()
	folder, err := claimArtifacts(interrupts.stop, settings.Artifacts, screen)
	if err != nil {
		return err
	}
	defer folder.release()
	folder.HasKeptCluster = true
	if err := folder.Reopen(clusterDirs(planned.Groups)...); err != nil {
		return unlessTaken(err)
	}
	activity := screen.activity(job.Group.Title())
	kept, err := superviseWorker(interrupts, job, activity.update, nil)
	activity.close()
	screen.close()
	switch {
	case kept == nil:
		return untested(cmp.Or(err, errInterrupted))
	case global.output == formatJSON:
		return untested(report.JSON(command.OutOrStdout(), kept))
	default:
		_, err = fmt.Fprintln(command.OutOrStdout(), keptAdvice(*kept))
		return untested(err)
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
