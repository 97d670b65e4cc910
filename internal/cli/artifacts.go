package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const artifactsRetryInterval = 100 * time.Millisecond

// claimedFolder is an artifacts folder that no other run writes to until it is released.
type claimedFolder struct {
	*artifacts.Folder
	lock *flock.Flock
}

func folderLock(dir string) *flock.Flock {
	return flock.New(dir, flock.SetFlag(os.O_RDONLY))
}

func claimArtifacts(ctx context.Context, dir string, screen *display) (claimed claimedFolder, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return claimed, fmt.Errorf("cannot create the artifacts folder; name another with --artifacts: %w", err)
	}
	claimed.lock = folderLock(dir)
	// Some network file systems cannot lock a folder, which is no reason not to run.
	if locked, err := claimed.lock.TryLock(); err == nil && !locked {
		screen.note("waiting for another run that writes to " + dir)
		if _, err := claimed.lock.TryLockContext(ctx, artifactsRetryInterval); err != nil {
			return claimed, untested(fmt.Errorf("waiting for %s: %w", dir, err))
		}
	}
	if claimed.Folder, err = artifacts.Open(dir); err != nil {
		_ = claimed.lock.Close()
	}
	return claimed, err
}

// release needs to report no fault: a record that was not brought up to date has the run's folders as open.
func (c claimedFolder) release() {
	_, _ = c.Close(), c.lock.Close()
}

func (c claimedFolder) write(name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return c.Write(name, content.Bytes())
}

// unlessTaken is untested, but for a name that is taken, which is the user's to change.
func unlessTaken(err error) error {
	if errors.Is(err, artifacts.ErrTaken) {
		return err
	}
	return untested(err)
}

func caseDir(id string) string {
	return filepath.ToSlash(artifacts.DirOf("", id))
}

func caseDirs(results []result.Result) (dirs []string) {
	for _, r := range results {
		dirs = append(dirs, caseDir(r.ID))
	}
	return dirs
}

func clusterDirs(groups []plan.Group) (dirs []string) {
	for _, group := range groups {
		dirs = append(dirs, filepath.ToSlash(artifacts.ClusterDir("", group)))
	}
	return dirs
}

// makeRoom looks at every name that the run may need before it removes what earlier runs left under them.
func (e *execution) makeRoom(pending planner.Plan) error {
	reports := slices.Concat(e.reports, []string{resultfile.Name, artifacts.JUnitFile})
	if e.long.matrix != nil {
		reports = append(reports, artifacts.PageFile, artifacts.SummaryFile)
	}
	cases, clusters := caseDirs(pending.Results), clusterDirs(pending.Groups)
	if err := e.folder.Check(slices.Concat(reports, cases, clusters, e.laterDirs, e.long.attemptDirs(pending))...); err != nil {
		return err
	}
	for name, content := range e.files {
		if err := e.folder.CheckFile(name, content); err != nil {
			return err
		}
	}
	stale, takeClusters := artifacts.Reports(), e.folder.Take
	// A cluster's folder may be the evidence of a finished cell. A new cluster gets the next number in it.
	if e.long.resumed {
		stale, takeClusters = artifacts.DerivedReports(), e.folder.Reopen
	}
	return errors.Join(e.folder.Remove(stale...), e.long.setAside(e.folder, pending), e.folder.Take(cases...), takeClusters(clusters...))
}

// withoutEarlierReports takes the last run's reports away before a command so much as reads its input, so that no signal or fault
// leaves them to be taken for this run's. They come back if the input is wrong, since nothing has run then.
func withoutEarlierReports(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		restore, err := withdrawReports(command)
		if err != nil {
			return err
		}
		err = run(command, arguments)
		if _, hasRun := errors.AsType[exitError](err); err != nil && !hasRun {
			return errors.Join(err, restore())
		}
		return err
	}
}

func withdrawReports(command *cobra.Command) (restore func() error, _ error) {
	isSet := func(name string) bool {
		flag := command.Flags().Lookup(name)
		return flag != nil && flag.Changed && flag.Value.String() != "false"
	}
	dir, nothing := command.Flag("artifacts").Value.String(), func() error { return nil }
	lock := folderLock(dir)
	defer func() { _ = lock.Close() }()
	// With these flags the command runs nothing.
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || slices.ContainsFunc([]string{"dry-run", "emit", "results"}, isSet) {
		return nothing, nil
	}
	// Those of a run that is under way are not the last run's.
	if locked, err := lock.TryLock(); err == nil && !locked {
		return nothing, nil
	}
	folder, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	reports := artifacts.Reports()
	if isSet("resume") || isSet("failed") {
		reports = artifacts.DerivedReports()
	}
	restore, err = folder.Withdraw(reports...)
	return restore, untested(err)
}
