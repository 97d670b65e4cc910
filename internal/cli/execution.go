package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// execution carries a plan out, with one worker process for each cluster.
type execution struct {
	plan       planner.Plan
	settings   workerSettings
	candidates []cluster.Provider
	// kept is the zero value unless every case is to run on that cluster.
	kept ledger.Record
	// reruns has the command for each case's id.
	reruns   map[string][]string
	parallel int
	terms    resultfile.Terms
	// selectsRunnable leaves out the cases that this machine cannot run, where the user has named none.
	selectsRunnable bool
	output          outputFormat
	// quiet shows nothing but the JSON document, and the error that ends the run.
	quiet bool
	// long is the zero value for a run that is no matrix.
	long longRun
	// amend changes each result before it is shown, and conclude goes on once all are there. Both may be nil.
	amend    func(result.Result) result.Result
	conclude func(sequel) error
	// reports are the files that conclude writes, files those whose content is known beforehand, and laterDirs the folders of the cases that it may try.
	reports, laterDirs []string
	files              map[string][]byte
	// folder is set for as long as the run lasts.
	folder claimedFolder
}

// fetcher gets each upstream file once, however many cases name it.
func (e *execution) fetcher(ctx context.Context) func(asset.File) ([]byte, error) {
	files := map[asset.File]func() ([]byte, error){}
	return func(file asset.File) ([]byte, error) {
		if files[file] == nil {
			files[file] = sync.OnceValues(func() ([]byte, error) { return e.settings.Assets.File(ctx, file) })
		}
		return files[file]()
	}
}

func (e *execution) makePlan(ctx context.Context, cases []scenario.Case, rerun func(scenario.Case) []string) (err error) {
	e.reruns = map[string][]string{}
	hide := settingsHider(cases, e.settings.FullEvidence)
	for _, c := range cases {
		e.reruns[c.ID()] = hide(rerun(c))
	}
	e.plan, err = planner.Make(cases, planner.Describe(ctx, e.candidates...))
	return cmp.Or(untested(err), e.checkKept(e.plan))
}

// run returns no results if it could not begin. Its error is then the command's, and otherwise a fault that no result shows.
func (e *execution) run(interrupts interrupts) (resultfile.Results, error) {
	screen := newDisplay(e.output, e.settings.Artifacts)
	if e.quiet {
		screen.silence()
	}
	defer screen.close()
	pending := e.plan.Only(func(id string) bool { return !e.long.isFinished(id) })
	var err error
	if e.folder, err = claimArtifacts(interrupts.stop, e.settings.Artifacts, screen); err != nil {
		return resultfile.Results{}, err
	}
	defer e.folder.release()
	e.folder.HasKeptCluster = e.settings.Keep
	if err := e.makeRoom(pending); err != nil {
		return resultfile.Results{}, unlessTaken(err)
	}
	recorder, err := report.NewRecorder(e.settings.Artifacts, e.long.starting(e.plan.Results), e.document)
	if err != nil {
		return resultfile.Results{}, untested(err)
	}
	record := func(outcome result.Result) {
		outcome.Rerun = e.reruns[outcome.ID]
		if e.amend != nil {
			outcome = e.amend(outcome)
		}
		outcome = e.long.complete(e.onTerms(outcome))
		recorder.Record(outcome)
		// A page of identical errors would push the finished results off the screen.
		isCutOff := outcome.Verdict == result.Error && outcome.Reason == errInterrupted.Error()
		if !isCutOff && (outcome.Verdict != result.Skip || !e.selectsRunnable) {
			screen.result(outcome)
		}
	}
	fault := e.runWorkers(interrupts, pending, screen, record)
	for range e.long.retries {
		if pending = pending.Only(e.long.deservesRetry); len(pending.Groups) == 0 || interrupts.stop.Err() != nil {
			break
		}
		screen.note(fmt.Sprintf("trying %d of the cells again", len(pending.Results)))
		fault = errors.Join(fault, e.long.setAside(e.folder, pending), e.folder.Take(caseDirs(pending.Results)...), e.runWorkers(interrupts, pending, screen, record))
	}
	if e.conclude != nil {
		next := sequel{e: e, interrupts: interrupts, screen: screen, results: recorder.Results()}
		fault = errors.Join(fault, e.conclude(next))
		for _, outcome := range next.results {
			recorder.Record(outcome)
		}
	}
	screen.close()
	results, writeErr := recorder.Close()
	if e.long.matrix != nil {
		writeErr = errors.Join(writeErr, writeReports(e.folder, results, report.Conclude(results)))
	}
	screen.summary(results, context.Cause(interrupts.stop) != nil)
	if e.output == formatJSON {
		writeErr = errors.Join(writeErr, report.JSON(os.Stdout, results))
	}
	return results, errors.Join(fault, writeErr)
}

func (e *execution) onTerms(outcome result.Result) result.Result {
	if e.terms.Strict {
		return verdict.Strictly(outcome)
	}
	return outcome
}

// document is what results.json has for the results so far.
func (e *execution) document(results []result.Result) resultfile.Results {
	document := resultfile.New(results)
	document.Matrix, document.Terms = e.long.matrix, e.terms
	if e.selectsRunnable {
		return document.LeavingOutSkips()
	}
	return document
}

func (e *execution) runWorkers(interrupts interrupts, planned planner.Plan, screen *display, record func(result.Result)) error {
	for _, unrun := range planned.Unrun {
		record(unrun)
	}
	var workers errgroup.Group
	workers.SetLimit(e.parallel)
	available := availableMB(os.DirFS("/"))
	memory := semaphore.NewWeighted(available)
	faults := make([]error, len(planned.Groups))
	for i, group := range planned.Groups {
		workers.Go(func() error {
			// A cluster that does not fit at all gets its try alone. After an interrupt, none starts.
			if needed := min(int64(group.MemoryMB), available); memory.Acquire(interrupts.stop, needed) == nil {
				defer memory.Release(needed)
			}
			activity := screen.activity(group.Title())
			defer activity.close()
			kept, err := superviseWorker(interrupts, workerJob{Group: group, workerSettings: e.settings}, activity.update, record)
			if kept != nil {
				screen.note(keptAdvice(*kept))
			}
			if err != nil {
				faults[i] = fmt.Errorf("%s: %w", group.Title(), err)
			}
			return nil
		})
	}
	return errors.Join(workers.Wait(), errors.Join(faults...))
}

// status takes what run returns.
func (e *execution) status(results resultfile.Results, fault error) error {
	if results.Results == nil {
		return fault
	}
	if results.Overall() != result.Fail && slices.ContainsFunc(results.Results, func(r result.Result) bool { return r.OverLimit }) {
		return exitError{status: statusBadInput, cause: fault}
	}
	return statusFor(results.Overall(), fault)
}

// statusFor lets a mismatch win over everything, and lets nothing else that went wrong end in success.
func statusFor(overall result.Verdict, fault error) error {
	switch {
	case overall == result.Fail:
		return exitError{status: statusMismatch, cause: fault}
	case overall != result.Pass || fault != nil:
		return exitError{status: statusUntested, cause: fault}
	default:
		return nil
	}
}
