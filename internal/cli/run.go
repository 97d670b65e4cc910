package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/record"
)

type runFlags struct {
	overrideFlags
	executionFlags
	keep, record bool
}

func newRunCommand(global *globalFlags) *cobra.Command {
	options := &runFlags{}
	command := &cobra.Command{
		Use:   "run [SCENARIO[/CASE] | FILE[/CASE] | FOLDER]...",
		Short: "Run scenarios on real clusters",
		Long: `Run built-in scenarios, scenario files, or folders of them. With no argument, run every built-in case that this machine can.
The artifacts folder gets results.json, junit.xml and each case's evidence.`,
		Example: `  gauntlet run
  gauntlet run fleet-agent-seccomp/as-reported --kubernetes 1.34
  gauntlet run my-scenario.yaml -o json`,
		ValidArgsFunction: completeSelector,
		RunE: func(command *cobra.Command, selectors []string) error {
			return execute.WithoutEarlierReports(options.artifacts, false, func() error { return options.run(command, global, selectors) })
		},
	}
	options.overrideFlags.register(command)
	options.executionFlags.register(command)
	command.Flags().BoolVar(&options.keep, "keep", false, "leave the clusters running, with their last cases' objects, until gauntlet down")
	command.Flags().BoolVar(&options.record, "record", false, "write what is observed into each case's expectation, and run it again")
	return command
}

func (r *runFlags) run(command *cobra.Command, global *globalFlags, selectors []string) error {
	e, err := r.prepare(command, global)
	if err != nil {
		return err
	}
	e.Settings.Keep = r.keep
	r.defaultKubernetes = defaultKubernetes(command)
	r.existing = r.existingVersion
	r.recording = r.record
	r.accept = acceptancesOf(r.accepted)
	e.SelectsRunnable = len(selectors) == 0 && !r.Strict
	fetch := e.Fetcher(command.Context())
	cases, err := r.resolve(selectors, fetch)
	if err == nil && r.record {
		if r.keep {
			return errors.New("--record runs a case more than once, and --keep would keep every cluster; leave one out")
		}
		err = record.Check(cases)
		e.Conclude = func(followUp execute.FollowUp) error {
			return record.All(followUp, cases, func(selector string) ([]scenario.Case, error) { return r.resolve([]string{selector}, fetch) })
		}
	}
	if err != nil {
		return err
	}
	// Until here nothing has been made, and a signal may simply end the program.
	interrupts := execute.WatchInterrupts(command.Context())
	if err := e.MakePlan(interrupts.Stop, cases, rerunCase(command)); err != nil {
		return err
	}
	return e.Run(interrupts)
}
