package main

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
)

// executionFlags belong to the commands that run cases.
type executionFlags struct {
	clusterFlags
	existingFlags
	rancherFlags
	cluster  string
	strict   bool
	parallel int
	settle   time.Duration
}

func (f *executionFlags) register(command *cobra.Command) {
	f.clusterFlags.register(command)
	f.existingFlags.register(command)
	f.rancherFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&f.cluster, "cluster", "", "`name` of a local cluster from gauntlet up, to use in the place of a new one")
	flags.BoolVar(&f.strict, "strict", false, "exit with 3 if any case is skipped")
	flags.IntVar(&f.parallel, "parallel", min(max(runtime.GOMAXPROCS(0), 2), 8), "`number` of clusters to run at once, as far as they fit in memory")
	flags.DurationVar(&f.settle, "timeout", timeout.Config{}.WithDefaults().Settle, "how long a case's workloads get to settle")
}

// prepare returns an execution that has no plan yet.
func (f *executionFlags) prepare(command *cobra.Command, global *globalFlags) (e *execution, err error) {
	if f.parallel < 1 || f.settle <= 0 {
		return nil, errors.New("--parallel and --timeout must be above 0")
	}
	e = &execution{strict: f.strict, output: global.output}
	if e.settings, e.candidates, err = f.settings(command, global); err != nil {
		return nil, err
	}
	// The default is longer on an emulated node.
	if command.Flags().Changed("timeout") {
		e.settings.Timeouts.Settle, e.settings.Timeouts.Connect = f.settle, f.settle
	}
	if e.settings.Rancher, err = f.rancherOptions(command); err != nil {
		return nil, err
	}
	e.candidates, err = f.useExisting(command, &e.settings, e.candidates)
	e.parallel = f.parallel
	return e, cmp.Or(err, f.useKept(command, e))
}
