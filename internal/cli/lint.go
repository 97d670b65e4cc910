package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

type lintReport struct {
	Cases  []string `json:"cases"`
	Errors []string `json:"errors"`
}

func newLintCommand(global *globalFlags) *cobra.Command {
	overrides := &overrideFlags{}
	command := &cobra.Command{
		Use:   "lint PATH...",
		Short: "Check scenario files without starting a cluster",
		Long:  "Check scenario files, or folders of them, and every file that they name, as run does before it starts a cluster.",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name the scenario files or folders to check: gauntlet lint PATH")
			}
			overrides.defaultKubernetes = defaultKubernetes(command)
			cases, err := overrides.resolve(paths, nil)
			findings := lintReport{Cases: []string{}, Errors: []string{}}
			for _, c := range cases {
				findings.Cases = append(findings.Cases, c.ID())
			}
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
