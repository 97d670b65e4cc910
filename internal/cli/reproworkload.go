package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/repro"
)

// ownWorkloadFlags name the workload that a report is about.
type ownWorkloadFlags struct {
	paths []string
	chart check.ChartOptions
}

func (f *ownWorkloadFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.paths, "workload", nil, "`path` of your own chart or manifests, to try in the place of a made-up workload; can be repeated")
	flags.StringArrayVarP(&f.chart.ValuesFiles, "values", "f", nil, "`file` of values for that chart; can be repeated")
	flags.StringArrayVar(&f.chart.Set, "set", nil, "`key=value` for that chart, as with helm; can be repeated")
}

// tryOwnWorkload checks the user's workload on each cluster that the report implies, and judges it by the report.
func (f *reproFlags) tryOwnWorkload(command *cobra.Command, interrupts execute.Interrupts, e *execute.Execution, built repro.Reproduction) error {
	if f.out != "" {
		return errors.New("--workload writes no scenario; leave out --out")
	}
	if err := check.RefuseHiddenSettings(f.own.chart.Set); err != nil {
		return err
	}
	trials, untried := built.Trials()
	options := check.Options{
		Request: check.Request{Paths: f.own.paths, Namespace: f.Namespace, Chart: f.own.chart, Artifacts: f.artifacts},
		Fix:     f.fix, KeepPods: f.keepPods, Version: buildVersion(), Reports: []string{artifacts.ReplyFile},
		Conclude:   func(followUp execute.FollowUp) error { return built.WriteReply(followUp, untried) },
		RerunFlags: rerunFlags(command, "workload", "name", "kubernetes", "profile"),
	}
	for _, trial := range trials {
		flags := checkFlags{
			executionFlags: f.executionFlags, policyFlags: f.policyFlags, chart: f.own.chart, namespace: f.Namespace,
			kubernetes: []string{trial.Kubernetes}, profiles: []string{trial.Profile},
		}
		targets, err := flags.targets(trial.NeedsNode())
		if err != nil {
			return err
		}
		targets[0].Judge = trial.Judge
		options.Targets = append(options.Targets, targets[0])
	}
	if len(trials) > 0 {
		if err := check.Run(interrupts, e, options); err != nil || len(untried) == 0 {
			return err
		}
	}
	var names []string
	for _, one := range untried {
		names = append(names, one.Name())
	}
	if len(names) == 0 {
		return exit.Untested(errors.New("the report has no violation to reproduce"))
	}
	return exit.Untested(fmt.Errorf("no workload can show %s here; run repro without --workload to learn what that needs", strings.Join(sorted.Set(names), ", ")))
}
