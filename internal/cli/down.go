package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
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
				faults = append(faults, cleaner.stop(command.Context(), record))
			}
			return untested(errors.Join(append(faults, cleaner.print(command.OutOrStdout(), global.output))...))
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

// stop asks a cluster's supervisor to end it, and then removes whatever is left.
func (c *cleaner) stop(ctx context.Context, record ledger.Record) error {
	if abandoned, err := c.removeIfAbandoned(ctx, record); abandoned || err != nil {
		return err
	}
	if record.OwnerLives() {
		if err := syscall.Kill(record.PID, syscall.SIGTERM); err != nil {
			return fmt.Errorf("stopping the supervisor of %s: %w", record.Name, err)
		}
	}
	waitCtx, cancel := timeout.Within(ctx, 2*timeout.Config{}.WithDefaults().Cleanup, "stopping "+record.Name)
	defer cancel()
	return timeout.Poll(waitCtx, func(context.Context) error {
		abandoned, err := c.removeIfAbandoned(ctx, record)
		if err != nil {
			return timeout.Final(err)
		}
		if !abandoned {
			return fmt.Errorf("its supervisor, process %d, is still running", record.PID)
		}
		return nil
	})
}
