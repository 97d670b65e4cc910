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
)

func newCleanCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove what a killed run left behind",
		Long: `Remove the containers and files of every cluster whose gauntlet process is gone, and its objects in a cluster of your own.
Only what gauntlet recorded as its own is touched. Clusters in use, kept clusters, the cache and artifacts stay.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			cleaner, records, err := openLedger(command)
			if err != nil {
				return err
			}
			err = cleaner.RemoveAbandoned(command.Context(), records)
			return exit.Untested(errors.Join(err, printCleaned(command, global, cleaner)))
		},
	}
}

func openLedger(command *cobra.Command) (*execute.Cleaner, []ledger.Record, error) {
	assets, err := given(command).Assets()
	if err != nil {
		return nil, nil, err
	}
	clusters := ledger.Ledger(environment.StateDir(assets))
	records, err := clusters.Records()
	return execute.NewCleaner(clusters, assets), records, exit.Untested(err)
}

func printCleaned(command *cobra.Command, global *globalFlags, c *execute.Cleaner) error {
	return global.print(command, c, func(out io.Writer) error {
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
	})
}

func newDownCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "down [NAME]...",
		Short: "Stop the clusters that up or --keep left running",
		Long:  "Stop the named clusters or, with no argument, every one that was kept. Those of a run in progress are left alone.",
		RunE: func(command *cobra.Command, names []string) error {
			cleaner, records, err := openLedger(command)
			if err != nil {
				return err
			}
			kept, err := execute.SelectKept(records, names)
			if err != nil {
				return err
			}
			var faults []error
			for _, record := range kept {
				faults = append(faults, cleaner.Stop(command.Context(), record))
			}
			return exit.Untested(errors.Join(append(faults, printCleaned(command, global, cleaner))...))
		},
	}
}
