package check

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// fixRounds bounds the search for changes. It exceeds the number of layers that can refuse a pod, with the fixes for each.
const fixRounds = 6

// fixedScenario is the scenario name under which a case is tried with its fix.
const fixedScenario = "fixed"

// search looks for one sort of fix for one case.
type search interface {
	// next takes the results of the cases that it last returned, and returns those to try next, if any.
	next(ctx context.Context, tried []result.Result) ([]scenario.Case, error)
	// conclude completes the result's fix, and writes its files.
	conclude(folder execute.Folder) error
}

// findFixes runs the searches for all refused inputs together, so that each round needs only one start of each cluster.
func findFixes(ctx context.Context, followUp execute.FollowUp, cells map[string]Cell, keepPods bool) error {
	var all []manifest.Object
	for _, cell := range cells {
		all = append(all, cell.Objects()...)
	}
	var searches []search
	var refused []*result.Result
	for i := range followUp.Results {
		r := &followUp.Results[i]
		if !r.WasTested() || len(r.Violations) == 0 {
			continue
		}
		cell := cells[r.ID]
		refused = append(refused, r)
		r.Fix = &result.Fix{Changes: []result.Change{}, Verdict: result.Fail, State: r.State, Reason: "no change is known for this", Violations: r.Violations}
		searches = append(searches, &changeSearch{
			Search: fix.Search{Case: cell.Case, Others: all, KeepPods: keepPods}, cell: cell, result: r, isFullEvidence: followUp.Execution.Settings.FullEvidence,
		})
		if cell.input.Release != nil && !keepPods {
			server, err := chart.Imagine(cell.Kubernetes, cell.kinds)
			if err != nil {
				return err
			}
			searches = append(searches, &valuesSearch{ValuesSearch: fix.ValuesSearch{Release: *cell.input.Release, Server: server, Before: *r}, cell: cell, result: r})
		}
	}
	if err := runSearches(ctx, followUp, searches); err != nil {
		return err
	}
	var faults []error
	for _, one := range searches {
		faults = append(faults, one.conclude(followUp.Execution.Folder))
	}
	for _, r := range refused {
		followUp.Screen.Fix(*r)
	}
	return errors.Join(faults...)
}

func runSearches(ctx context.Context, followUp execute.FollowUp, searches []search) error {
	tried := make([][]result.Result, len(searches))
	for isFirst := true; ; isFirst = false {
		cases := make([][]scenario.Case, len(searches))
		for i, one := range searches {
			var err error
			if isFirst || len(tried[i]) > 0 {
				cases[i], err = one.next(ctx, tried[i])
			}
			if err != nil {
				return err
			}
		}
		results, err := followUp.Try(slices.Concat(cases...))
		if len(results) == 0 || err != nil {
			return err
		}
		for i := range searches {
			tried[i] = results[:len(cases[i])]
			results = results[len(cases[i]):]
		}
	}
}

// saveFix writes one file of a fix into its case's folder.
func saveFix(folder execute.Folder, r *result.Result, name string, content []byte) error {
	if len(content) == 0 {
		return nil
	}
	name = path.Join(execute.CaseDir(r.ID), name)
	r.Fix.Files = append(r.Fix.Files, filepath.Join(folder.Dir, name))
	return folder.Write(name, content)
}
