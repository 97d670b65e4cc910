package main

import (
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

type runFlags struct {
	overrideFlags
	clusterFlags
	existingFlags
	rancherFlags
	strict, keep bool
	parallel     int
	settle       time.Duration
}

func newRunCommand(global *globalFlags) *cobra.Command {
	options := &runFlags{}
	command := &cobra.Command{
		Use:   "run [SCENARIO[/CASE] | PATH[/CASE]]...",
		Short: "Run scenarios on real clusters",
		Long: `Run built-in scenarios, scenario files, or folders of them. With no argument, run every built-in one.
The artifacts folder gets results.json, junit.xml and each case's evidence.`,
		Example: `  gauntlet run
  gauntlet run fleet-agent-seccomp/as-reported --kubernetes 1.34
  gauntlet run my-scenario.yaml -o json`,
		ValidArgsFunction: completeSelector,
		RunE: func(command *cobra.Command, selectors []string) error {
			return options.run(command, global, selectors)
		},
	}
	options.overrideFlags.register(command)
	options.clusterFlags.register(command)
	options.existingFlags.register(command)
	options.rancherFlags.register(command)
	flags := command.Flags()
	flags.BoolVar(&options.keep, "keep", false, "leave the clusters running, with their last cases' objects, until gauntlet down")
	flags.BoolVar(&options.strict, "strict", false, "exit with 3 if any case is skipped")
	flags.IntVar(&options.parallel, "parallel", min(max(runtime.GOMAXPROCS(0), 2), 8), "`number` of clusters to run at once")
	flags.DurationVar(&options.settle, "timeout", timeout.Config{}.WithDefaults().Settle, "how long a case's workloads get to settle")
	return command
}

func (r *runFlags) run(command *cobra.Command, global *globalFlags, selectors []string) error {
	if r.parallel < 1 || r.settle <= 0 {
		return errors.New("--parallel and --timeout must be above 0")
	}
	settings, candidates, err := r.settings(command, global)
	if err != nil {
		return err
	}
	// The default is longer on an emulated node.
	if settings.Keep = r.keep; command.Flags().Changed("timeout") {
		settings.Timeouts.Settle, settings.Timeouts.Connect = r.settle, r.settle
	}
	if settings.Rancher, err = r.rancherOptions(command); err != nil {
		return err
	}
	if candidates, err = r.useExisting(command, &settings, candidates); err != nil {
		return err
	}
	cases, err := r.resolve(selectors, func(file asset.File) ([]byte, error) { return settings.Assets.File(command.Context(), file) })
	if err != nil {
		return err
	}
	// Until here nothing has been made, and a signal may simply end the program.
	interrupts := watchInterrupts(command.Context())
	planned, err := plan.Make(cases, plan.Describe(interrupts.stop, candidates...))
	if err != nil {
		return untested(err)
	}
	reruns := map[string][]string{}
	for _, c := range cases {
		reruns[c.ID()] = slices.Concat([]string{"gauntlet", "run", c.Selector}, rerunFlags(command))
	}
	return execution{
		plan: planned, settings: settings, reruns: reruns, parallel: r.parallel, strict: r.strict, output: global.output,
	}.run(interrupts)
}

// rerunFlags repeats the flags that can change a verdict.
func rerunFlags(command *cobra.Command) []string {
	var arguments []string
	command.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains([]string{"output", "artifacts", "parallel", "strict", "keep"}, flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			arguments = append(arguments, "--"+flag.Name+"="+asset.Redacted(value))
		}
	})
	return arguments
}
