package execute

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Matrix is what a matrix adds to a run: retries, results from before a kill, and known failures.
type Matrix struct {
	Header        *resultfile.Matrix
	Retries       int
	RetryFailures bool
	// Judge is nil for a run that is no matrix.
	Judge func(result.Result) result.Result
	// Inputs has each cell's checksum.
	Inputs map[string]string
	// resumed is set if the folder has the results of the run so far.
	resumed bool

	mutex sync.Mutex
	// finished are not run again. latest has the last result of every other cell, until it is set aside.
	finished, latest map[string]result.Result
	earlier          map[string][]result.Attempt
}

// Resume takes over the results of cells whose input is unchanged. One that keep refuses becomes an earlier attempt.
// A cell whose upstream files cannot be had now keeps its verdict, since its input is not known to have changed.
func (l *Matrix) Resume(previous resultfile.Results, cases []scenario.Case, keep func(result.Result) bool) {
	l.resumed = true
	l.makeMaps()
	unfetched := map[string]bool{}
	for _, c := range cases {
		unfetched[c.ID()] = c.Unrunnable != nil
	}
	for _, r := range previous.Results {
		switch {
		case unfetched[r.ID] && r.WasTested():
			l.finished[r.ID] = l.Judge(r)
		case r.Input == "" || r.Input != l.Inputs[r.ID]:
		case keep(r):
			l.finished[r.ID] = l.Judge(r)
		default:
			l.latest[r.ID] = r
			l.earlier[r.ID] = r.Earlier
		}
	}
}

func (l *Matrix) isFinished(id string) bool {
	_, finished := l.finished[id]
	return finished
}

// starting returns the results as they stand before anything runs.
func (l *Matrix) starting(planned []result.Result) []result.Result {
	results := slices.Clone(planned)
	for i, r := range results {
		if l.isFinished(r.ID) {
			results[i] = l.finished[r.ID]
		} else {
			results[i].Input = l.Inputs[r.ID]
			results[i].Earlier = l.earlier[r.ID]
		}
	}
	return results
}

// complete adds a cell's past to its result.
func (l *Matrix) complete(outcome result.Result) result.Result {
	if l.Judge == nil {
		return outcome
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.makeMaps()
	outcome.Input = l.Inputs[outcome.ID]
	outcome.Earlier = l.earlier[outcome.ID]
	// Not being able to try again mends nothing.
	if count := len(outcome.Earlier); count > 0 && outcome.Verdict == result.Skip {
		last := outcome.Earlier[count-1]
		outcome = outcome.Ended(last.Verdict, last.Reason+"; it could not be tried again: "+outcome.Reason)
	}
	outcome.Attempts += len(outcome.Earlier)
	outcome.Flaky = outcome.Verdict == result.Pass && len(outcome.Earlier) > 0
	l.latest[outcome.ID] = l.Judge(outcome)
	return l.latest[outcome.ID]
}

func (l *Matrix) deservesRetry(id string) bool {
	r := l.latest[id]
	return r.Verdict == result.Error && !verdict.HasOnlyGaps(r) && !r.OverLimit || l.RetryFailures && r.Verdict == result.Fail && r.KnownFailure == nil
}

// setAside makes an attempt of the last result of each cell that is to run, and moves its evidence out of the way.
// A cell that was skipped, or cut off, has had no attempt.
func (l *Matrix) setAside(folder Folder, pending planner.Plan) error {
	var faults []error
	for _, planned := range pending.Results {
		r, tried := l.latest[planned.ID]
		if !tried || r.Verdict == result.Skip || r.Reason == errInterrupted.Error() || r.Reason == planner.Unfinished {
			continue
		}
		attempt := result.Attempt{Verdict: r.Verdict, Reason: r.Reason, Artifacts: r.Artifacts}
		if _, err := os.Stat(artifacts.DirOf(folder.Dir, r.ID)); err == nil {
			attempt.Artifacts = attemptDir(r.ID, len(l.earlier[r.ID])+1)
			faults = append(faults, folder.Move(CaseDir(r.ID), attempt.Artifacts))
		}
		l.earlier[r.ID] = append(l.earlier[r.ID], attempt)
	}
	return errors.Join(faults...)
}

func attemptDir(id string, number int) string {
	return fmt.Sprintf("%s~%d", CaseDir(id), number)
}

// attemptDirs are all that setAside may come to use.
func (l *Matrix) attemptDirs(pending planner.Plan) (dirs []string) {
	for _, planned := range pending.Results {
		for retry := 0; retry <= l.Retries && l.Header != nil; retry++ {
			dirs = append(dirs, attemptDir(planned.ID, len(l.earlier[planned.ID])+retry+1))
		}
	}
	return dirs
}

func (l *Matrix) makeMaps() {
	if l.finished == nil {
		l.finished = map[string]result.Result{}
		l.latest = map[string]result.Result{}
		l.earlier = map[string][]result.Attempt{}
	}
}
