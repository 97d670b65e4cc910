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
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/page"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const artifactsRetryInterval = 100 * time.Millisecond

// Folder is an artifacts folder that no other run writes to until it is released.
type Folder struct {
	*artifacts.Folder
	lock *flock.Flock
}

func folderLock(dir string) *flock.Flock {
	return flock.New(dir, flock.SetFlag(os.O_RDONLY))
}

// Claim creates and locks an artifacts folder. It waits if another run holds the lock.
func Claim(ctx context.Context, dir string, screen *display.Display) (claimed Folder, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return claimed, fmt.Errorf("cannot create the artifacts folder; name another with --artifacts: %w", err)
	}
	claimed.lock = folderLock(dir)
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

// Release unlocks the folder. It ignores errors: if the folder's record cannot be updated, it still lists this run's folders as open.
func (f Folder) Release() {
	_ = f.Close()
	_ = f.lock.Close()
}

// Render saves what write produces as a file in the folder.
func (f Folder) Render(name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return f.Write(name, content.Bytes())
}

// untestedUnlessTaken marks an error as the machine's fault, unless a file of the user's is in the way, which is wrong input.
func untestedUnlessTaken(err error) error {
	if errors.Is(err, artifacts.ErrTaken) {
		return err
	}
	return exit.Untested(err)
}

// CaseDir returns the folder for a case's evidence, relative to the artifacts folder.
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

// makeRoom removes what earlier runs left under the names that this run needs. It first checks that none of them is the user's.
func (e *Execution) makeRoom(pending planner.Plan) error {
	reports := slices.Concat(e.Reports, []string{resultfile.Name, artifacts.JUnitFile})
	if e.Matrix.Header != nil {
		reports = append(reports, artifacts.PageFile, artifacts.SummaryFile)
	}
	cases := caseDirs(pending.Results)
	clusters := clusterDirs(pending.Groups)
	if err := e.Folder.Check(slices.Concat(reports, cases, clusters, e.FollowUpDirs, e.Matrix.attemptDirs(pending))...); err != nil {
		return err
	}
	for name, content := range e.Files {
		if err := e.Folder.CheckFile(name, content); err != nil {
			return err
		}
	}
	stale := artifacts.Reports()
	takeClusters := e.Folder.Take
	// A resumed run keeps the clusters' folders, which hold evidence of finished cells. A new cluster gets the next number in its folder.
	if e.Matrix.finished != nil {
		stale = artifacts.DerivedReports()
		takeClusters = e.Folder.Reopen
	}
	return errors.Join(e.Folder.Remove(stale...), e.Matrix.setAside(e.Folder, pending), e.Folder.Take(cases...), takeClusters(clusters...))
}

// WriteResults replaces the reports in the folder with a results.json and a junit.xml.
func (f Folder) WriteResults(results resultfile.Results) error {
	if err := f.Remove(artifacts.Reports()...); err != nil {
		return err
	}
	recorder, err := report.NewRecorder(f.Dir, nil, func([]result.Result) resultfile.Results { return results })
	if err == nil {
		_, err = recorder.Close()
	}
	return err
}

// WriteReports writes the reports that people read: report.html and summary.md.
func (f Folder) WriteReports(results resultfile.Results, conclusion report.Conclusion) error {
	evidence, err := os.OpenRoot(f.Dir)
	if err != nil {
		return err
	}
	defer evidence.Close()
	return errors.Join(
		f.Render(artifacts.PageFile, func(out io.Writer) error { return page.Write(out, results, conclusion, evidence.FS()) }),
		f.Render(artifacts.SummaryFile, func(out io.Writer) error { return report.Markdown(out, results, conclusion) }),
	)
}

// WithoutEarlierReports removes the last run's reports from dir, and then calls run. If run is killed or fails early, nobody can
// mistake them for its own. They are put back if run refuses its input, because nothing has run then.
// A run that resumes keeps the results, and loses only the reports made from them.
func WithoutEarlierReports(dir string, resumes bool, run func() error) error {
	reports := artifacts.Reports()
	if resumes {
		reports = artifacts.DerivedReports()
	}
	restore, err := withdraw(dir, reports)
	if err != nil {
		return err
	}
	err = run()
	if _, hasRun := errors.AsType[exit.Error](err); err != nil && !hasRun && restore != nil {
		return errors.Join(err, restore())
	}
	return err
}

// withdraw returns no restore function if it leaves the folder alone.
func withdraw(dir string, reports []string) (restore func() error, _ error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, nil
	}
	lock := folderLock(dir)
	defer func() { _ = lock.Close() }()
	// The reports of a run that is still going are not the last run's.
	if locked, err := lock.TryLock(); err == nil && !locked {
		return nil, nil
	}
	folder, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	restore, err = folder.Withdraw(reports...)
	return restore, exit.Untested(err)
}

// openClusterDirs empties a cluster's folder the first time that this run needs it. A later cluster adds its logs.
func (e *Execution) openClusterDirs(groups []plan.Group) error {
	dirs := clusterDirs(groups)
	fresh := slices.DeleteFunc(slices.Clone(dirs), e.Folder.IsOpen)
	return errors.Join(e.Folder.Take(fresh...), e.Folder.Reopen(dirs...))
}
