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

// Matrix is what a matrix adds to a run: retries, the results of an earlier run, and known failures.
type Matrix struct {
	Header        *resultfile.Matrix
	Retries       int
	RetryFailures bool
	// ApplyWaivers judges a cell's result by the accepted gaps and the known failures of the matrix file as it is now.
	ApplyWaivers func(result.Result) result.Result
	// Inputs has, by ID, the checksum of what each cell deploys.
	Inputs map[string]string

	// finished has the results that were kept from an earlier run. It is nil unless the run is resumed.
	finished map[string]result.Result
	// mutex guards latest and earlier while workers run.
	mutex sync.Mutex
	// latest has the last result of each other cell, and earlier has the attempts before that one.
	latest  map[string]result.Result
	earlier map[string][]result.Attempt
}

// Resume takes over an earlier run's results for the cells whose input is unchanged. If keep refuses a result, it becomes an
// earlier attempt and the cell runs again. A cell whose upstream files cannot be fetched now keeps its verdict, because its
// input is not known to have changed.
func (e *Execution) Resume(previous resultfile.Results, cases []scenario.Case, keep func(result.Result) bool) {
	m := &e.Matrix
	m.finished = map[string]result.Result{}
	unfetched := map[string]bool{}
	for _, c := range cases {
		unfetched[c.ID()] = c.Unrunnable != nil
	}
	for _, r := range previous.Results {
		isUnchanged := r.Input != "" && r.Input == m.Inputs[r.ID]
		if unfetched[r.ID] && r.WasTested() || isUnchanged && keep(r) {
			m.finished[r.ID] = m.ApplyWaivers(r)
		} else if isUnchanged {
			m.remember(r)
		}
	}
}

func (m *Matrix) isFinished(id string) bool {
	_, finished := m.finished[id]
	return finished
}

// starting returns the results as they stand before anything runs.
func (m *Matrix) starting(planned []result.Result) []result.Result {
	results := slices.Clone(planned)
	for i, r := range results {
		if m.isFinished(r.ID) {
			results[i] = m.finished[r.ID]
		} else {
			results[i].Input = m.Inputs[r.ID]
			results[i].Earlier = m.earlier[r.ID]
		}
	}
	return results
}

// addEarlierAttempts adds a cell's checksum and its earlier attempts to its result.
func (m *Matrix) addEarlierAttempts(outcome result.Result) result.Result {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	outcome.Input = m.Inputs[outcome.ID]
	outcome.Earlier = m.earlier[outcome.ID]
	// If a retry is skipped, the cell keeps the verdict of its last attempt.
	if count := len(outcome.Earlier); count > 0 && outcome.Verdict == result.Skip {
		last := outcome.Earlier[count-1]
		outcome = outcome.Ended(last.Verdict, last.Reason+"; it could not be tried again: "+outcome.Reason)
	}
	outcome.Attempts += len(outcome.Earlier)
	outcome.Flaky = outcome.Verdict == result.Pass && len(outcome.Earlier) > 0
	return outcome
}

// remember keeps a cell's result, in case the cell runs again.
func (m *Matrix) remember(r result.Result) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.latest == nil {
		m.latest = map[string]result.Result{}
		m.earlier = map[string][]result.Attempt{}
	}
	m.latest[r.ID] = r
	m.earlier[r.ID] = r.Earlier
}

func (m *Matrix) deservesRetry(id string) bool {
	r := m.latest[id]
	return r.Verdict == result.Error && !verdict.HasOnlyGaps(r) && !r.HasBadInput() || m.RetryFailures && r.Verdict == result.Fail && r.KnownFailure == nil
}

// setAside turns the last result of each pending cell into an earlier attempt, and moves its evidence to a numbered folder.
// A cell that was skipped or interrupted has had no attempt.
func (m *Matrix) setAside(folder Folder, pending planner.Plan) error {
	var faults []error
	for _, planned := range pending.Results {
		r, tried := m.latest[planned.ID]
		if !tried || r.Verdict == result.Skip || r.Reason == errInterrupted.Error() || r.Reason == planner.Unfinished {
			continue
		}
		attempt := result.Attempt{Verdict: r.Verdict, Reason: r.Reason, Artifacts: r.Artifacts}
		if _, err := os.Stat(artifacts.DirOf(folder.Dir, r.ID)); err == nil {
			attempt.Artifacts = attemptDir(r.ID, len(m.earlier[r.ID])+1)
			faults = append(faults, folder.Move(CaseDir(r.ID), attempt.Artifacts))
		}
		m.earlier[r.ID] = append(m.earlier[r.ID], attempt)
	}
	return errors.Join(faults...)
}

func attemptDir(id string, number int) string {
	return fmt.Sprintf("%s~%d", CaseDir(id), number)
}

// attemptDirs returns every folder that setAside may use during the run.
func (m *Matrix) attemptDirs(pending planner.Plan) (dirs []string) {
	for _, planned := range pending.Results {
		for retry := 0; retry <= m.Retries && m.Header != nil; retry++ {
			dirs = append(dirs, attemptDir(planned.ID, len(m.earlier[planned.ID])+retry+1))
		}
	}
	return dirs
}
