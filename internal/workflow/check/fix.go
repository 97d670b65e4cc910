package check

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// fixRounds bounds the search. It exceeds the number of layers that can refuse a pod, with the fixes for each.
const fixRounds = 6

// fixedScenario is the scenario name under which a case is tried with its fix.
const fixedScenario = "fixed"

// findFixes tries the changes for all refused inputs together, round by round.
func findFixes(followUp execute.FollowUp, cells map[string]Cell, keepPods bool) error {
	searches := map[int]*fix.Search{}
	observed := map[int]result.Observation{}
	var all []manifest.Object
	for _, cell := range cells {
		all = append(all, cell.Steps[0].Objects()...)
	}
	for i, r := range followUp.Results {
		if r.Verdict == result.Fail && len(r.Violations) > 0 {
			searches[i] = &fix.Search{Case: cells[r.ID].Case, Others: all, KeepPods: keepPods}
			observed[i] = r.Observation
			followUp.Results[i].Fix = &result.Fix{Changes: []result.Change{}, Verdict: result.Fail, State: r.State, Reason: "no change is known for this", Violations: r.Violations}
		}
	}
	for round := 0; round < fixRounds && len(observed) > 0; round++ {
		var cases []scenario.Case
		proposals := map[string][]result.Change{}
		indexes := map[string]int{}
		for _, i := range slices.Sorted(maps.Keys(observed)) {
			changes, err := searches[i].Next(observed[i])
			if len(changes) > 0 {
				var changed scenario.Case
				changed, err = cells[followUp.Results[i].ID].withChanges(changes)
				cases = append(cases, changed)
				proposals[changed.ID()] = changes
				indexes[changed.ID()] = i
			}
			if err != nil {
				return err
			}
		}
		tried, err := followUp.Try(cases)
		clear(observed)
		for _, outcome := range tried {
			i := indexes[outcome.ID]
			// No fix can close a gap, and the case's own result reports the gaps already.
			if verdict.HasOnlyGaps(outcome) {
				outcome = outcome.Ended(result.Pass, "")
			}
			outcome = withoutOldFaults(outcome, followUp.Results[i])
			followUp.Results[i].Fix = fix.Outcome(proposals[outcome.ID], outcome)
			if outcome.Verdict == result.Fail {
				observed[i] = outcome.Observation
			}
		}
		if err != nil {
			return err
		}
	}
	return concludeFixes(followUp, searches)
}

func (c Cell) withChanges(changes []result.Change) (scenario.Case, error) {
	changed, err := fix.Apply(c.Case, changes)
	changed.Scenario = fixedScenario
	if exempted := fix.Exempted(changes); len(exempted) > 0 && err == nil {
		request := c.target.Request
		request.ExemptNamespaces = slices.Concat(request.ExemptNamespaces, exempted)
		changed.Profile, err = profile.Resolve(request)
	}
	return changed, err
}

func concludeFixes(followUp execute.FollowUp, searches map[int]*fix.Search) error {
	var faults []error
	for _, i := range slices.Sorted(maps.Keys(searches)) {
		r := followUp.Results[i]
		if r.Fix.Verdict != result.Pass {
			r.Fix.Reason = cmp.Or(searches[i].Obstacle, r.Fix.Reason)
		}
		faults = append(faults, writeFix(followUp.Execution.Folder, searches[i].Case, r.Fix))
		followUp.Screen.Fix(r)
	}
	return errors.Join(faults...)
}

// withoutOldFaults lets a fix pass if the only workloads that are still stuck were stuck before it too.
func withoutOldFaults(tried, before result.Result) result.Result {
	state := result.Ready
	for _, workload := range tried.Workloads {
		isOld := slices.ContainsFunc(before.Workloads, func(old result.Workload) bool { return old.Workload == workload.Workload && old.State == result.Stuck })
		switch {
		case workload.State == result.Admitted:
			state = result.Admitted
		case workload.State != result.Ready && (!isOld || workload.State != result.Stuck):
			return tried
		}
	}
	if tried.Verdict == result.Fail && tried.State == result.Stuck && len(tried.Violations) == 0 && len(tried.Workloads) > 0 {
		tried.Verdict = result.Pass
		tried.State = state
	}
	return tried
}

// writeFix leaves files only for a fix that worked.
func writeFix(folder execute.Folder, c scenario.Case, found *result.Fix) error {
	patches, patchesErr := fix.Patches(c, found.Changes)
	additions, additionsErr := fix.Additions(found.Changes)
	err := errors.Join(patchesErr, additionsErr)
	for i, content := range [][]byte{patches, additions} {
		name := path.Join(execute.CaseDir(c.ID()), []string{"fix-patch.yaml", "fix-objects.yaml"}[i])
		if len(content) > 0 && found.Verdict == result.Pass && err == nil {
			err = folder.Write(name, content)
			found.Files = append(found.Files, filepath.Join(folder.Dir, name))
		}
	}
	return err
}
