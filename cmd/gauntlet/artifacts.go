package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/report"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
)

const (
	artifactsRetryInterval = 100 * time.Millisecond

	pageFile          = "report.html"
	summaryFile       = "summary.md"
	qualificationFile = "qualification.json"
)

// claimArtifacts keeps other runs out of the folder.
func claimArtifacts(ctx context.Context, dir string, screen *display) (release func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot create the artifacts folder; name another with --artifacts: %w", err)
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	// Some network file systems cannot lock a folder, which is no reason not to run.
	if locked, err := lock.TryLock(); err == nil && !locked {
		screen.note("waiting for another run that writes to " + dir)
		if _, err := lock.TryLockContext(ctx, artifactsRetryInterval); err != nil {
			return nil, untested(fmt.Errorf("waiting for %s: %w", dir, err))
		}
	}
	return func() { _ = lock.Close() }, nil
}

// clearEvidence removes what earlier runs left for a plan's cases and clusters, so that it cannot be taken for their evidence.
// All else in the folder is left alone.
func clearEvidence(dir string, planned plan.Plan) error {
	var faults []error
	for _, group := range planned.Groups {
		faults = append(faults, os.RemoveAll(runner.ClusterDir(dir, group)))
	}
	for _, c := range planned.Results {
		faults = append(faults, os.RemoveAll(runner.DirOf(dir, c.ID)))
	}
	return errors.Join(faults...)
}

// clearReports removes the results that are about to be replaced and what was made from them, so that a run which cannot write
// leaves no earlier pass. Where no report is going to be written, files of those names may be the user's own.
func (e *execution) clearReports() error {
	names := append([]string{qualificationFile, report.JUnitFileName}, e.reports...)
	if !e.long.resumed {
		names = append(names, result.FileName)
	}
	if e.long.matrix != nil {
		names = append(names, pageFile, summaryFile)
	}
	return removeFiles(e.settings.Artifacts, names...)
}

func removeFiles(dir string, names ...string) error {
	var faults []error
	for _, name := range names {
		if err := os.Remove(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, err)
		}
	}
	return errors.Join(faults...)
}
