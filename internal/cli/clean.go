package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

func newCleanCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove what a killed run left behind",
		Long: `Remove the containers and files of every cluster whose gauntlet process is gone, and its objects in a cluster of your own.
Only what gauntlet recorded as its own is touched. Clusters in use, kept clusters, the cache and artifacts stay.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cleaner, records, err := openLedger(command, global)
			if err != nil {
				return err
			}
			var faults []error
			for _, record := range records {
				abandoned, err := cleaner.RemoveIfAbandoned(command.Context(), record)
				faults = append(faults, err)
				if !abandoned && err == nil {
					cleaner.Running = append(cleaner.Running, record)
				}
			}
			return exit.Untested(errors.Join(append(faults, printCleaned(cleaner, command.OutOrStdout(), global.output))...))
		},
	}
}

func openLedger(command *cobra.Command, global *globalFlags) (*execute.Cleaner, []ledger.Record, error) {
	assets, err := given(command).Assets()
	if err != nil {
		return nil, nil, err
	}
	c := &execute.Cleaner{Removed: []ledger.Record{}, Ledger: ledger.Ledger(environment.StateDir(assets)), Assets: assets}
	records, err := c.Ledger.Records()
	return c, records, exit.Untested(err)
}

func printCleaned(c *execute.Cleaner, out io.Writer, format display.Format) error {
	if format == display.JSON {
		return report.JSON(out, c)
	}
	for _, record := range c.Removed {
		fmt.Fprintf(out, "removed %s (%s)\n", record.Name, report.Printable(record.Title))
	}
	for _, record := range c.Running {
		fmt.Fprintf(out, "left %s (%s), which process %d is running\n", record.Name, report.Printable(record.Title), record.PID)
	}
	if len(c.Removed) == 0 {
		fmt.Fprintln(out, "nothing to remove")
	}
	return nil
}
