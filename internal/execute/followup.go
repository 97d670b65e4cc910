package execute

import (
	"context"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

// FollowUp is what a command has to go on with once its cases have run, while the artifacts folder is still its own.
type FollowUp struct {
	Execution  *Execution
	interrupts Interrupts
	Screen     *display.Display
	// Results are in the order of the plan. They are written as the command leaves them.
	Results []result.Result
}

// Try runs more cases, and shows nothing of their results.
func (s FollowUp) Try(cases []scenario.Case) ([]result.Result, error) {
	if len(cases) == 0 || s.interrupts.Stop.Err() != nil {
		return nil, context.Cause(s.interrupts.Stop)
	}
	planned, err := planner.Make(cases, planner.Describe(s.interrupts.Stop, s.Execution.Candidates...))
	if err == nil {
		err = errors.Join(s.Execution.checkKept(planned), s.Execution.Folder.Take(caseDirs(planned.Results)...), s.Execution.Folder.Reopen(clusterDirs(planned.Groups)...))
	}
	if err != nil {
		return nil, err
	}
	// Each is at an index of its own.
	err = s.Execution.runWorkers(s.interrupts, planned, s.Screen, func(outcome result.Result) {
		planned.Results[slices.IndexFunc(cases, func(c scenario.Case) bool { return c.ID() == outcome.ID })] = outcome
	})
	return planned.Results, err
}
