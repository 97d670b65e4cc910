package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
)

// sequel is what a command has to go on with once its cases have run, while the artifacts folder is still its own.
type sequel struct {
	e          *execution
	interrupts interrupts
	screen     *display
	// results are in the order of the plan. They are written as the command leaves them.
	results []result.Result
}

// try runs more cases, and shows nothing of their results.
func (s sequel) try(cases []scenario.Case) ([]result.Result, error) {
	if len(cases) == 0 || s.interrupts.stop.Err() != nil {
		return nil, context.Cause(s.interrupts.stop)
	}
	planned, err := planner.Make(cases, planner.Describe(s.interrupts.stop, s.e.candidates...))
	if err == nil {
		err = errors.Join(s.e.checkKept(planned), s.e.folder.Take(caseDirs(planned.Results)...), s.e.folder.Reopen(clusterDirs(planned.Groups)...))
	}
	if err != nil {
		return nil, err
	}
	// Each is at an index of its own.
	err = s.e.runWorkers(s.interrupts, planned, s.screen, func(outcome result.Result) {
		planned.Results[slices.IndexFunc(cases, func(c scenario.Case) bool { return c.ID() == outcome.ID })] = outcome
	})
	return planned.Results, err
}
