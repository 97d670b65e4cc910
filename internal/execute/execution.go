// Package execute runs planned cases, in one worker process for each cluster, and writes their results to the artifacts folder.
// It also keeps clusters running, and removes those that a killed run left behind.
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

// Execution is one run of a command's cases. The command fills in its options, calls MakePlan, and then calls Run.
type Execution struct {
	Settings   Settings
	Candidates []cluster.Provider
	Parallel   int
	Terms      resultfile.Terms
	// SelectsRunnable leaves out the cases that this machine cannot run. It is for a user who has named no case.
	SelectsRunnable bool
	// UsesControllers has the real controllers make the pods of every case.
	UsesControllers bool
	Output          display.Format
	// Quiet shows nothing but the JSON document, and the error that ends the run.
	Quiet bool
	// Matrix is the zero value unless the run is a matrix.
	Matrix Matrix
	// Amend, if set, adds to each result what only the command knows.
	Amend func(result.Result) result.Result
	// Conclude, if set, is called once every case has its result.
	Conclude func(FollowUp) error

	// Next, if set, says what the user should run after these results, or returns "".
	Next func([]result.Result) string
	// Spare are files of the input. One that an earlier run has written, such as a fix's values, is not removed with that run's evidence.
	Spare []string
	// These three name what Conclude will write, so that Run can refuse to start if a file of the user's is in the way:
	// its reports, the folders of the cases that it may try, and the files whose content is known already.
	Reports, FollowUpDirs []string
	Files                 map[string][]byte

	// Plan is set by MakePlan, and Folder while the run lasts.
	Plan   planner.Plan
	Folder Folder

	// kept is the cluster that every case must run on, if UseKept was called.
	kept ledger.Record
	// live has the clusters that stay up, by the name of their group. It is nil unless KeepClustersUp was called.
	live      map[string]*liveCluster
	described []planner.Provider
	// reruns has, by ID, the command line that runs each case again.
	reruns map[string][]string
}

// Fetcher returns a function that gets each upstream file once, however many cases name it.
func (e *Execution) Fetcher(ctx context.Context) func(asset.File) ([]byte, error) {
	files := map[asset.File]func() ([]byte, error){}
	return func(file asset.File) ([]byte, error) {
		if files[file] == nil {
			files[file] = sync.OnceValues(func() ([]byte, error) { return e.Settings.Assets.File(ctx, file) })
		}
		return files[file]()
	}
}

// MakePlan gives each case a provider and a cluster. rerun returns the command line that runs one case again.
func (e *Execution) MakePlan(ctx context.Context, cases []scenario.Case, rerun func(scenario.Case) []string) (err error) {
	e.reruns = map[string][]string{}
	for _, c := range cases {
		e.reruns[c.ID()] = rerun(c)
	}
	e.Plan, err = e.plan(ctx, cases)
	return cmp.Or(exit.Untested(err), e.checkKept(e.Plan))
}

// plan asks the candidates what they can do only the first time.
func (e *Execution) plan(ctx context.Context, cases []scenario.Case) (planner.Plan, error) {
	if e.described == nil {
		e.described = planner.Describe(ctx, e.Candidates...)
	}
	cases = slices.Clone(cases)
	for i := 0; e.UsesControllers && i < len(cases); i++ {
		cases[i].JudgeBy = result.Controllers
	}
	return planner.Make(cases, e.described)
}

// Run runs the plan, and returns an error that carries the command's exit status.
func (e *Execution) Run(interrupts Interrupts) error {
	results, fault := e.RunForResults(interrupts)
	switch {
	case results.Results == nil:
		return fault
	case results.Overall() != result.Fail && slices.ContainsFunc(results.Results, result.Result.HasBadInput):
		return exit.Error{Status: exit.BadInput, Cause: fault}
	default:
		return StatusFor(results.Overall(), fault)
	}
}

// RunForResults runs the plan. If it cannot begin, it returns no results, and the error says why.
// Otherwise the error is a fault that no result shows.
func (e *Execution) RunForResults(interrupts Interrupts) (resultfile.Results, error) {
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
	e.Folder.Spare(e.Spare...)
	if err := e.makeRoom(pending); err != nil {
		return resultfile.Results{}, untestedUnlessTaken(err)
	}
	recorder, err := report.NewRecorder(e.Settings.Artifacts, e.Matrix.starting(e.Plan.Results), e.Document)
	if err != nil {
		return resultfile.Results{}, exit.Untested(err)
	}
	record := func(outcome result.Result) {
		outcome = e.finalize(outcome)
		recorder.Record(outcome)
		// A page of identical errors would push the finished results off the screen.
		isCutOff := outcome.Verdict == result.Error && outcome.Reason == errInterrupted.Error()
		if !isCutOff && (outcome.Verdict != result.Skip || !e.SelectsRunnable) {
			screen.Result(outcome)
		}
	}
	fault := errors.Join(e.stopClustersExcept(pending.Groups), e.runWorkers(interrupts, pending, screen, record))
	for range e.Matrix.Retries {
		pending = pending.Only(e.Matrix.deservesRetry)
		if len(pending.Groups) == 0 || interrupts.Stop.Err() != nil {
			break
		}
		screen.Note(fmt.Sprintf("trying %d of the cells again", len(pending.Results)))
		fault = errors.Join(fault, e.Matrix.setAside(e.Folder, pending), e.Folder.Take(caseDirs(pending.Results)...), e.runWorkers(interrupts, pending, screen, record))
	}
	if e.Conclude != nil {
		followUp := FollowUp{Execution: e, interrupts: interrupts, Screen: screen, Results: recorder.Results()}
		fault = errors.Join(fault, e.Conclude(followUp))
		for _, outcome := range followUp.Results {
			recorder.Record(outcome)
		}
	}
	screen.Close()
	results, writeErr := recorder.Close()
	if e.Matrix.Header != nil {
		writeErr = errors.Join(writeErr, e.Folder.WriteReports(results, report.Conclude(results)))
	}
	screen.Summary(results, context.Cause(interrupts.Stop) != nil)
	if e.Next != nil && interrupts.Stop.Err() == nil {
		screen.Next(e.Next(results.Results))
	}
	if e.Output == display.JSON {
		writeErr = errors.Join(writeErr, report.JSON(os.Stdout, results))
	}
	return results, errors.Join(fault, writeErr)
}

// finalize turns a worker's result into the one that is shown and saved. Whatever changes a verdict after its case has run
// is applied here, in this order: the command's Amend, --strict, and a matrix's earlier attempts and known failures.
func (e *Execution) finalize(outcome result.Result) result.Result {
	outcome.Rerun = e.reruns[outcome.ID]
	if e.Amend != nil {
		outcome = e.Amend(outcome)
	}
	outcome = e.applyStrict(outcome)
	if e.Matrix.Header != nil {
		outcome = e.Matrix.ApplyWaivers(e.Matrix.addEarlierAttempts(outcome))
		e.Matrix.remember(outcome)
	}
	return outcome
}

func (e *Execution) applyStrict(outcome result.Result) result.Result {
	if e.Terms.Strict {
		return verdict.ApplyStrict(outcome)
	}
	return outcome
}

// Document returns the content of results.json for the results so far.
func (e *Execution) Document(results []result.Result) resultfile.Results {
	document := resultfile.New(results)
	document.Matrix = e.Matrix.Header
	document.Terms = e.Terms
	if e.SelectsRunnable {
		return document.LeavingOutSkips()
	}
	return document
}

// runWorkers runs as many clusters at once as Parallel and the free memory allow, and calls record with each result.
func (e *Execution) runWorkers(interrupts Interrupts, planned planner.Plan, screen *display.Display, record func(result.Result)) error {
	for _, unrun := range planned.Unrun {
		record(unrun)
	}
	e.readyClusters(planned.Groups)
	var workers errgroup.Group
	workers.SetLimit(e.Parallel)
	available := availableMB(os.DirFS("/"))
	if len(planned.Groups) > 1 {
		available = withinProviders(interrupts.Stop, available, e.Candidates, planned.Groups)
	}
	memory := semaphore.NewWeighted(available)
	faults := make([]error, len(planned.Groups))
	for i, group := range planned.Groups {
		workers.Go(func() error {
			// A cluster that needs more than all the memory runs alone. Acquire fails after an interrupt, and then no worker starts.
			if needed := min(int64(group.MemoryMB), available); memory.Acquire(interrupts.Stop, needed) == nil {
				defer memory.Release(needed)
			}
			activity := screen.Activity(group.Title())
			defer activity.Close()
			job := workerJob{Group: group, Settings: e.Settings}
			if live := e.live[group.Name]; live != nil {
				faults[i] = live.run(interrupts.Stop, job, activity.Update, record)
				return nil
			}
			kept, err := superviseWorker(interrupts, job, activity.Update, record)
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

// StatusFor returns the exit status for a run's overall verdict. A mismatch wins over a fault, and a fault is never a success.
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

// RunOne plans and runs a single case, for a command that chooses each case from the last result. The caller claims Folder.
func (e *Execution) RunOne(interrupts Interrupts, screen *display.Display, c scenario.Case, rerun func(scenario.Case) []string) (outcome result.Result, _ error) {
	if err := e.MakePlan(interrupts.Stop, []scenario.Case{c}, rerun); err != nil {
		return outcome, err
	}
	if err := e.Folder.Take(slices.Concat(caseDirs(e.Plan.Results), clusterDirs(e.Plan.Groups))...); err != nil {
		return outcome, untestedUnlessTaken(err)
	}
	err := e.runWorkers(interrupts, e.Plan, screen, func(only result.Result) { outcome = e.finalize(only) })
	screen.Result(outcome)
	return outcome, exit.Untested(errors.Join(err, context.Cause(interrupts.Stop)))
}
