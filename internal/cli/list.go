package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

type listing struct {
	Scenarios []scenariofile.Scenario `json:"scenarios"`
}

func newListCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:               "list [SCENARIO | PATH]...",
		Short:             "List scenarios and their cases",
		Long:              "List the cases of the named scenarios, files or folders. With no argument, list the built-in ones.",
		ValidArgsFunction: completeSelector,
		RunE: func(command *cobra.Command, selectors []string) error {
			selected, err := builtin.Select(selectors)
			if err != nil {
				return err
			}
			return exit.Untested(global.print(command, listing{Scenarios: selected}, func(out io.Writer) error { return printScenarios(out, selected) }))
		},
	}
}

func printScenarios(out io.Writer, list []scenariofile.Scenario) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for i, s := range list {
		if i > 0 {
			fmt.Fprintln(table)
		}
		fmt.Fprintln(table, strings.TrimSuffix(s.Name+": "+report.OneLine(s.Summary), ": "))
		if s.Report != "" {
			fmt.Fprintln(table, "  "+report.OneLine(s.Report))
		}
		for _, c := range s.Cases {
			fmt.Fprintf(table, "  %s/%s\t%s\n", s.Name, c.Name, report.OneLine(c.Summary))
		}
	}
	return table.Flush()
}
