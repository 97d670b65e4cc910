package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/report"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// execution carries a plan out, with one worker process for each cluster.
type execution struct {
	plan     plan.Plan
	settings workerSettings
	// reruns has the command for each case's id.
	reruns   map[string][]string
	parallel int
	strict   bool
	output   outputFormat
}

func (e execution) run(interrupts interrupts) error {
	screen := newDisplay(e.output, e.settings.Artifacts)
	release, err := claimArtifacts(interrupts.stop, e.settings.Artifacts, e.plan, screen)
	if err != nil {
		screen.close()
		return err
	}
	defer release()
	recorder, err := report.NewRecorder(e.settings.Artifacts, e.plan.Results)
	if err != nil {
		screen.close()
		return untested(err)
	}
	record := func(outcome result.Result) {
		outcome.Rerun = e.reruns[outcome.ID]
		recorder.Record(outcome)
		// A page of identical errors would push the finished results off the screen.
		if outcome.Verdict != result.Error || outcome.Reason != errInterrupted.Error() {
			screen.result(outcome)
		}
	}
	workersErr := e.runWorkers(interrupts, screen, record)
	screen.close()
	results, writeErr := recorder.Close()
	screen.summary(results, context.Cause(interrupts.stop) != nil)
	if e.output == formatJSON {
		writeErr = errors.Join(writeErr, report.JSON(os.Stdout, results))
	}
	return e.status(results, errors.Join(workersErr, writeErr))
}

func (e execution) runWorkers(interrupts interrupts, screen *display, record func(result.Result)) error {
	for _, unrun := range e.plan.Unrun {
		record(unrun)
	}
	var workers errgroup.Group
	workers.SetLimit(e.parallel)
	faults := make([]error, len(e.plan.Groups))
	for i, group := range e.plan.Groups {
		workers.Go(func() error {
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

// status lets a mismatch win over everything, and lets nothing else that went wrong end in success.
func (e execution) status(results result.Results, fault error) error {
	switch overall := results.Overall(e.strict); {
	case overall == result.Fail:
		return exitError{status: statusMismatch, cause: fault}
	case overall != result.Pass || fault != nil:
		return exitError{status: statusUntested, cause: fault}
	default:
		return nil
	}
}
