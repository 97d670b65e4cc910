package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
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
			cleaner, records, err := openLedger(command, global)
			if err != nil {
				return err
			}
			var faults []error
			for _, record := range records {
				abandoned, err := cleaner.removeIfAbandoned(command.Context(), record)
				if faults = append(faults, err); !abandoned && err == nil {
					cleaner.Running = append(cleaner.Running, record)
				}
			}
			return untested(errors.Join(append(faults, cleaner.print(command.OutOrStdout(), global.output))...))
		},
	}
}

// cleaner removes clusters that have no owner, and reports what it did.
type cleaner struct {
	Removed []ledger.Record `json:"removed"`
	Running []ledger.Record `json:"running,omitempty"`

	ledger ledger.Ledger
	assets asset.Store
}

func openLedger(command *cobra.Command, global *globalFlags) (*cleaner, []ledger.Record, error) {
	assets, err := global.assets(command)
	if err != nil {
		return nil, nil, err
	}
	c := &cleaner{Removed: []ledger.Record{}, ledger: ledgerOf(assets), assets: assets}
	records, err := c.ledger.Records()
	return c, records, untested(err)
}

// removeIfAbandoned does nothing to a cluster whose owner lives.
func (c *cleaner) removeIfAbandoned(ctx context.Context, record ledger.Record) (abandoned bool, err error) {
	entry, err := c.ledger.Claim(record)
	if entry == nil {
		return false, err
	}
	ctx, cancel := timeout.Within(ctx, existingCleanup, "removing it")
	defer cancel()
	candidates, err := providerSettings{Assets: c.assets, Existing: existing.AtSite(record.Site)}.providersNamed(record.Provider)
	if err == nil && cluster.SiteOf(ctx, candidates[0]) != record.Site {
		err = fmt.Errorf("it was made on %s, which is not the engine or cluster in use; switch to it, or delete the record in %s", record.Site, c.ledger)
	}
	if err == nil && record.RancherServer {
		err = rancher.Server{Cluster: record.Name}.Remove(ctx)
	}
	if err == nil {
		err = errors.Join(candidates[0].Remove(ctx, record.Name), os.RemoveAll(record.WorkDir))
	}
	if err != nil {
		return true, errors.Join(fmt.Errorf("removing %s: %w", record.Name, err), entry.Release())
	}
	// A worker's own folder holds nothing else, and stays if it does.
	if scratch := filepath.Dir(record.WorkDir); strings.HasPrefix(filepath.Base(scratch), workerScratchPrefix) {
		os.Remove(scratch)
	}
	c.Removed = append(c.Removed, record)
	return true, entry.Remove()
}

func (c *cleaner) print(out io.Writer, format outputFormat) error {
	if format == formatJSON {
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
