package execute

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
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Execution carries a plan out, with one worker process for each cluster.
type Execution struct {
	Plan       planner.Plan
	Settings   Settings
	Candidates []cluster.Provider
	// Kept is the zero value unless every case is to run on that cluster.
	Kept ledger.Record
	// Reruns has the command for each case's id.
	Reruns   map[string][]string
	Parallel int
	Terms    resultfile.Terms
	// SelectsRunnable leaves out the cases that this machine cannot run, where the user has named none.
	SelectsRunnable bool
	Output          display.Format
	// Quiet shows nothing but the JSON document, and the error that ends the run.
	Quiet bool
	// Matrix is the zero value for a run that is no matrix.
	Matrix Matrix
	// Amend changes each result before it is shown, and conclude goes on once all are there. Both may be nil.
	Amend    func(result.Result) result.Result
	Conclude func(FollowUp) error
	// Reports are the files that conclude writes, files those whose content is known beforehand, and laterDirs the folders of the cases that it may try.
	Reports, LaterDirs []string
	Files              map[string][]byte
	// Folder is set for as long as the run lasts.
	Folder Folder
}

// Fetcher gets each upstream file once, however many cases name it.
func (e *Execution) Fetcher(ctx context.Context) func(asset.File) ([]byte, error) {
	files := map[asset.File]func() ([]byte, error){}
	return func(file asset.File) ([]byte, error) {
		if files[file] == nil {
			files[file] = sync.OnceValues(func() ([]byte, error) { return e.Settings.Assets.File(ctx, file) })
		}
		return files[file]()
	}
}

func (e *Execution) MakePlan(ctx context.Context, cases []scenario.Case, rerun func(scenario.Case) []string) (err error) {
	e.Reruns = map[string][]string{}
	hide := settingsHider(cases, e.Settings.FullEvidence)
	for _, c := range cases {
		e.Reruns[c.ID()] = hide(rerun(c))
	}
	e.Plan, err = planner.Make(cases, planner.Describe(ctx, e.Candidates...))
	return cmp.Or(exit.Untested(err), e.checkKept(e.Plan))
}

// Run returns no results if it could not begin. Its error is then the command's, and otherwise a fault that no result shows.
func (e *Execution) Run(interrupts Interrupts) (resultfile.Results, error) {
	screen := display.New(e.Output, e.Settings.Artifacts)
	if e.Quiet {
		screen.Silence()
	}
	defer screen.Close()
	pending := e.Plan.Only(func(id string) bool { return !e.Matrix.isFinished(id) })
	var err error
	if e.Folder, err = Claim(interrupts.Stop, e.Settings.Artifacts, screen); err != nil {
		return resultfile.Results{}, err
	}
	defer e.Folder.Release()
	e.Folder.HasKeptCluster = e.Settings.Keep
	if err := e.makeRoom(pending); err != nil {
		return resultfile.Results{}, unlessTaken(err)
	}
	recorder, err := report.NewRecorder(e.Settings.Artifacts, e.Matrix.starting(e.Plan.Results), e.Document)
	if err != nil {
		return resultfile.Results{}, exit.Untested(err)
	}
	record := func(outcome result.Result) {
		outcome.Rerun = e.Reruns[outcome.ID]
		if e.Amend != nil {
			outcome = e.Amend(outcome)
		}
		outcome = e.Matrix.complete(e.OnTerms(outcome))
		recorder.Record(outcome)
		// A page of identical errors would push the finished results off the screen.
		isCutOff := outcome.Verdict == result.Error && outcome.Reason == errInterrupted.Error()
		if !isCutOff && (outcome.Verdict != result.Skip || !e.SelectsRunnable) {
			screen.Result(outcome)
		}
	}
	fault := e.runWorkers(interrupts, pending, screen, record)
	for range e.Matrix.Retries {
		pending = pending.Only(e.Matrix.deservesRetry)
		if len(pending.Groups) == 0 || interrupts.Stop.Err() != nil {
			break
		}
		screen.Note(fmt.Sprintf("trying %d of the cells again", len(pending.Results)))
		fault = errors.Join(fault, e.Matrix.setAside(e.Folder, pending), e.Folder.Take(caseDirs(pending.Results)...), e.runWorkers(interrupts, pending, screen, record))
	}
	if e.Conclude != nil {
		next := FollowUp{Execution: e, interrupts: interrupts, Screen: screen, Results: recorder.Results()}
		fault = errors.Join(fault, e.Conclude(next))
		for _, outcome := range next.Results {
			recorder.Record(outcome)
		}
	}
	screen.Close()
	results, writeErr := recorder.Close()
	if e.Matrix.Header != nil {
		writeErr = errors.Join(writeErr, WriteReports(e.Folder, results, report.Conclude(results)))
	}
	screen.Summary(results, context.Cause(interrupts.Stop) != nil)
	if e.Output == display.JSON {
		writeErr = errors.Join(writeErr, report.JSON(os.Stdout, results))
	}
	return results, errors.Join(fault, writeErr)
}

func (e *Execution) OnTerms(outcome result.Result) result.Result {
	if e.Terms.Strict {
		return verdict.Strictly(outcome)
	}
	return outcome
}

// Document is what results.json has for the results so far.
func (e *Execution) Document(results []result.Result) resultfile.Results {
	document := resultfile.New(results)
	document.Matrix = e.Matrix.Header
	document.Terms = e.Terms
	if e.SelectsRunnable {
		return document.LeavingOutSkips()
	}
	return document
}

func (e *Execution) runWorkers(interrupts Interrupts, planned planner.Plan, screen *display.Display, record func(result.Result)) error {
	for _, unrun := range planned.Unrun {
		record(unrun)
	}
	var workers errgroup.Group
	workers.SetLimit(e.Parallel)
	available := availableMB(os.DirFS("/"))
	memory := semaphore.NewWeighted(available)
	faults := make([]error, len(planned.Groups))
	for i, group := range planned.Groups {
		workers.Go(func() error {
			// A cluster that does not fit at all gets its try alone. After an interrupt, none starts.
			if needed := min(int64(group.MemoryMB), available); memory.Acquire(interrupts.Stop, needed) == nil {
				defer memory.Release(needed)
			}
			activity := screen.Activity(group.Title())
			defer activity.Close()
			kept, err := superviseWorker(interrupts, workerJob{Group: group, Settings: e.Settings}, activity.Update, record)
			if kept != nil {
				screen.Note(KeptAdvice(*kept))
			}
			if err != nil {
				faults[i] = fmt.Errorf("%s: %w", group.Title(), err)
			}
			return nil
		})
	}
	return errors.Join(workers.Wait(), errors.Join(faults...))
}

// Status takes what run returns.
func (e *Execution) Status(results resultfile.Results, fault error) error {
	if results.Results == nil {
		return fault
	}
	if results.Overall() != result.Fail && slices.ContainsFunc(results.Results, func(r result.Result) bool { return r.OverLimit }) {
		return exit.Error{Status: exit.BadInput, Cause: fault}
	}
	return StatusFor(results.Overall(), fault)
}

// StatusFor lets a mismatch win over everything, and lets nothing else that went wrong end in success.
func StatusFor(overall result.Verdict, fault error) error {
	switch {
	case overall == result.Fail:
		return exit.Error{Status: exit.Mismatch, Cause: fault}
	case overall != result.Pass || fault != nil:
		return exit.Error{Status: exit.CouldNotTest, Cause: fault}
	default:
		return nil
	}
}

func (e *Execution) RunOne(interrupts Interrupts, screen *display.Display, c scenario.Case, rerun []string) (outcome result.Result, _ error) {
	if err := e.MakePlan(interrupts.Stop, []scenario.Case{c}, func(scenario.Case) []string { return rerun }); err != nil {
		return outcome, err
	}
	if err := e.Folder.Take(slices.Concat(caseDirs(e.Plan.Results), clusterDirs(e.Plan.Groups))...); err != nil {
		return outcome, unlessTaken(err)
	}
	err := e.runWorkers(interrupts, e.Plan, screen, func(only result.Result) { outcome = e.OnTerms(only) })
	outcome.Rerun = e.Reruns[c.ID()]
	screen.Result(outcome)
	return outcome, exit.Untested(errors.Join(err, context.Cause(interrupts.Stop)))
}
