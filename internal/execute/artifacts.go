package execute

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

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const artifactsRetryInterval = 100 * time.Millisecond

// Folder is an artifacts folder that no other run writes to until it is released.
type Folder struct {
	*artifacts.Folder
	lock *flock.Flock
}

func FolderLock(dir string) *flock.Flock {
	return flock.New(dir, flock.SetFlag(os.O_RDONLY))
}

func Claim(ctx context.Context, dir string, screen *display.Display) (claimed Folder, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return claimed, fmt.Errorf("cannot create the artifacts folder; name another with --artifacts: %w", err)
	}
	claimed.lock = FolderLock(dir)
	// Some network file systems cannot lock a folder, which is no reason not to run.
	if locked, err := claimed.lock.TryLock(); err == nil && !locked {
		screen.Note("waiting for another run that writes to " + dir)
		if _, err := claimed.lock.TryLockContext(ctx, artifactsRetryInterval); err != nil {
			return claimed, exit.Untested(fmt.Errorf("waiting for %s: %w", dir, err))
		}
	}
	if claimed.Folder, err = artifacts.Open(dir); err != nil {
		_ = claimed.lock.Close()
	}
	return claimed, err
}

// Release needs to report no fault: a record that was not brought up to date has the run's folders as open.
func (c Folder) Release() {
	_ = c.Close()
	_ = c.lock.Close()
}

func (c Folder) Render(name string, write func(io.Writer) error) error {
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
	return exit.Untested(err)
}

func CaseDir(id string) string {
	return filepath.ToSlash(artifacts.DirOf("", id))
}

func caseDirs(results []result.Result) (dirs []string) {
	for _, r := range results {
		dirs = append(dirs, CaseDir(r.ID))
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
func (e *Execution) makeRoom(pending planner.Plan) error {
	reports := slices.Concat(e.Reports, []string{resultfile.Name, artifacts.JUnitFile})
	if e.Matrix.Header != nil {
		reports = append(reports, artifacts.PageFile, artifacts.SummaryFile)
	}
	cases := caseDirs(pending.Results)
	clusters := clusterDirs(pending.Groups)
	if err := e.Folder.Check(slices.Concat(reports, cases, clusters, e.LaterDirs, e.Matrix.attemptDirs(pending))...); err != nil {
		return err
	}
	for name, content := range e.Files {
		if err := e.Folder.CheckFile(name, content); err != nil {
			return err
		}
	}
	stale := artifacts.Reports()
	takeClusters := e.Folder.Take
	// A cluster's folder may be the evidence of a finished cell. A new cluster gets the next number in it.
	if e.Matrix.resumed {
		stale = artifacts.DerivedReports()
		takeClusters = e.Folder.Reopen
	}
	return errors.Join(e.Folder.Remove(stale...), e.Matrix.setAside(e.Folder, pending), e.Folder.Take(cases...), takeClusters(clusters...))
}
