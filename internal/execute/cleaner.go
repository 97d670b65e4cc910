package execute

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rancher"
	"github.com/gauntlet-e2e/gauntlet/internal/provider"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/existing"
)

// Cleaner removes the clusters in a ledger. Its exported fields say what it did.
type Cleaner struct {
	Removed []ledger.Record `json:"removed"`
	Running []ledger.Record `json:"running,omitempty"`

	ledger ledger.Ledger
	assets asset.Store
}

// NewCleaner returns a Cleaner that has removed nothing yet.
func NewCleaner(clusters ledger.Ledger, assets asset.Store) *Cleaner {
	return &Cleaner{Removed: []ledger.Record{}, ledger: clusters, assets: assets}
}

// RemoveAbandoned removes the clusters whose owner has died.
func (c *Cleaner) RemoveAbandoned(ctx context.Context, records []ledger.Record) error {
	var faults []error
	for _, record := range records {
		abandoned, err := c.removeIfAbandoned(ctx, record)
		faults = append(faults, err)
		if !abandoned && err == nil {
			c.Running = append(c.Running, record)
		}
	}
	return errors.Join(faults...)
}

func (c *Cleaner) removeIfAbandoned(ctx context.Context, record ledger.Record) (abandoned bool, err error) {
	entry, err := c.ledger.Claim(record)
	if entry == nil {
		return false, err
	}
	ctx, cancel := timeout.Within(ctx, ExistingCleanup, "removing it")
	defer cancel()
	candidates, err := provider.Config{Assets: c.assets, Existing: existing.AtSite(record.Site)}.Named(record.Provider)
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
	// Remove the worker's scratch folder too, if it is empty now.
	if scratch := filepath.Dir(record.WorkDir); strings.HasPrefix(filepath.Base(scratch), workerScratchPrefix) {
		os.Remove(scratch)
	}
	c.Removed = append(c.Removed, record)
	return true, entry.Remove()
}

// Stop asks a cluster's supervisor to end it, and then removes whatever is left.
func (c *Cleaner) Stop(ctx context.Context, record ledger.Record) error {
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

// ExistingCleanup bounds the clean-up in the user's own cluster. gauntlet forces no deletion there, so pods may take their whole grace period.
const ExistingCleanup = 4 * time.Minute
