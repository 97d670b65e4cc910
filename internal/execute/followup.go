package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

// FollowUp lets a command do more work after its cases have run, while it still holds the artifacts folder.
type FollowUp struct {
	Execution  *Execution
	interrupts Interrupts
	Screen     *display.Display
	// Results are in the order of the plan. The command may change them, and they are saved afterwards.
	Results []result.Result
}

// Try runs more cases and returns their results, without showing or saving them.
func (f FollowUp) Try(cases []scenario.Case) ([]result.Result, error) {
	if len(cases) == 0 || f.interrupts.Stop.Err() != nil {
		return nil, context.Cause(f.interrupts.Stop)
	}
	e := f.Execution
	planned, err := e.plan(f.interrupts.Stop, cases)
	if err == nil {
		err = errors.Join(e.checkKept(planned), e.Folder.Take(caseDirs(planned.Results)...), e.openClusterDirs(planned.Groups))
	}
	if err != nil {
		return nil, err
	}
	// Each result has its own index, so the workers need no lock.
	err = e.runWorkers(f.interrupts, planned, f.Screen, func(outcome result.Result) {
		planned.Results[slices.IndexFunc(cases, func(c scenario.Case) bool { return c.ID() == outcome.ID })] = outcome
	})
	return planned.Results, err
}

// Begin claims the artifacts folder for a command whose results are not those of its cases, and which runs them with Try.
// It removes what an earlier run wrote under the names. The caller releases Folder.
func (e *Execution) Begin(interrupts Interrupts, screen *display.Display, names []string) (_ FollowUp, err error) {
	if e.Folder, err = Claim(interrupts.Stop, e.Settings.Artifacts, screen); err != nil {
		return FollowUp{}, err
	}
	if err = e.Folder.Check(names...); err == nil {
		err = e.Folder.Remove(names...)
	}
	if err != nil {
		e.Folder.Release()
	}
	return FollowUp{Execution: e, interrupts: interrupts, Screen: screen}, untestedUnlessTaken(err)
}

// RunAgain runs changed versions of the run's own cases, shows their results, and replaces the earlier ones with them.
func (f FollowUp) RunAgain(cases []scenario.Case) error {
	tried, err := f.Try(cases)
	for _, outcome := range tried {
		outcome = f.Execution.finalize(outcome)
		f.Results[slices.IndexFunc(f.Results, func(r result.Result) bool { return r.ID == outcome.ID })] = outcome
		f.Screen.Result(outcome)
	}
	return err
}
