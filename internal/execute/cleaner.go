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

// Cleaner removes clusters that have no owner, and reports what it did.
type Cleaner struct {
	Removed []ledger.Record `json:"removed"`
	Running []ledger.Record `json:"running,omitempty"`

	Ledger ledger.Ledger
	Assets asset.Store
}

// RemoveIfAbandoned does nothing to a cluster whose owner lives.
func (c *Cleaner) RemoveIfAbandoned(ctx context.Context, record ledger.Record) (abandoned bool, err error) {
	entry, err := c.Ledger.Claim(record)
	if entry == nil {
		return false, err
	}
	ctx, cancel := timeout.Within(ctx, ExistingCleanup, "removing it")
	defer cancel()
	candidates, err := provider.Config{Assets: c.Assets, Existing: existing.AtSite(record.Site)}.Named(record.Provider)
	if err == nil && cluster.SiteOf(ctx, candidates[0]) != record.Site {
		err = fmt.Errorf("it was made on %s, which is not the engine or cluster in use; switch to it, or delete the record in %s", record.Site, c.Ledger)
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

// Stop asks a cluster's supervisor to end it, and then removes whatever is left.
func (c *Cleaner) Stop(ctx context.Context, record ledger.Record) error {
	if abandoned, err := c.RemoveIfAbandoned(ctx, record); abandoned || err != nil {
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
		abandoned, err := c.RemoveIfAbandoned(ctx, record)
		if err != nil {
			return timeout.Final(err)
		}
		if !abandoned {
			return fmt.Errorf("its supervisor, process %d, is still running", record.PID)
		}
		return nil
	})
}

// ExistingCleanup allows for pods that take their whole grace period, since none is forced on a cluster of the user's.
const ExistingCleanup = 4 * time.Minute
