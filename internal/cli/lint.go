package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

type lintReport struct {
	Cases  []string `json:"cases"`
	Errors []string `json:"errors"`
}

func newLintCommand(global *globalFlags) *cobra.Command {
	overrides := &overrideFlags{}
	command := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Check scenarios and matrices without starting a cluster",
		Long:  "Check scenario files and matrix files, or folders of them, and every file that they name, as a run does before it starts a cluster.",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the scenario files, matrix files or folders to check: gauntlet lint PATH")
			}
			overrides.defaultKubernetes = defaultKubernetes(command)
			ids, err := lint(paths, overrides)
			findings := lintReport{Cases: append([]string{}, ids...), Errors: []string{}}
			if err != nil {
				findings.Errors = strings.Split(err.Error(), "\n")
			}
			if global.output == display.JSON {
				return errors.Join(err, exit.Untested(report.JSON(command.OutOrStdout(), findings)))
			}
			for _, id := range findings.Cases {
				fmt.Fprintln(command.OutOrStdout(), "ok", id)
			}
			return err
		},
	}
	overrides.register(command)
	return command
}

// lint returns the ids of the cases and the cells that are sound.
func lint(paths []string, overrides *overrideFlags) (ids []string, _ error) {
	var selectors []string
	var faults []error
	for _, path := range paths {
		matrices, hasScenarios := scenariofile.Matrices(path)
		if hasScenarios || len(matrices) == 0 {
			selectors = append(selectors, path)
		}
		for _, file := range matrices {
			loaded, err := matrix.Load(file, overrides.defaultKubernetes)
			faults = append(faults, err)
			for i := 0; err == nil && i < len(loaded.Cells); i++ {
				ids = append(ids, loaded.Cells[i].ID)
			}
		}
	}
	if len(selectors) > 0 {
		cases, err := overrides.resolve(selectors, nil)
		faults = append(faults, err)
		for _, c := range cases {
			ids = append(ids, c.ID())
		}
	}
	return ids, errors.Join(faults...)
}
