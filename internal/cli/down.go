package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
)

func newDownCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "down [NAME]...",
		Short: "Stop the clusters that up or --keep left running",
		Long:  "Stop the named clusters or, with no argument, every one that was kept. Those of a run in progress are left alone.",
		RunE: func(command *cobra.Command, names []string) error {
			cleaner, records, err := openLedger(command, global)
			if err != nil {
				return err
			}
			kept, err := selectKept(records, names)
			if err != nil {
				return err
			}
			var faults []error
			for _, record := range kept {
				faults = append(faults, cleaner.Stop(command.Context(), record))
			}
			return exit.Untested(errors.Join(append(faults, printCleaned(cleaner, command.OutOrStdout(), global.output))...))
		},
	}
}

func selectKept(records []ledger.Record, names []string) ([]ledger.Record, error) {
	kept := slices.DeleteFunc(records, func(record ledger.Record) bool { return record.Kubeconfig == "" })
	var keptNames []string
	for _, record := range kept {
		keptNames = append(keptNames, record.Name)
	}
	for _, name := range names {
		if len(kept) == 0 {
			return nil, fmt.Errorf("no kept cluster is named %q, and there is none; start one with gauntlet up", name)
		}
		if !slices.Contains(keptNames, name) {
			return nil, fmt.Errorf("no kept cluster is named %q; the kept ones are %v", name, keptNames)
		}
	}
	return slices.DeleteFunc(kept, func(record ledger.Record) bool { return len(names) > 0 && !slices.Contains(names, record.Name) }), nil
}
