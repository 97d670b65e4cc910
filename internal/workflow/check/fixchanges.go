package check

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// The files of the changes.
const (
	patchFile   = "fix-patch.yaml"
	objectsFile = "fix-objects.yaml"
	diffFile    = "fix.diff"
)

// changeSearch looks for changes to a case's objects and its cluster.
type changeSearch struct {
	fix.Search
	cell           Cell
	result         *result.Result
	rounds         int
	isFullEvidence bool
	// proposed are the changes that are being tried.
	proposed []result.Change
}

func (s *changeSearch) next(_ context.Context, tried []result.Result) (_ []scenario.Case, err error) {
	outcome := *s.result
	if len(tried) > 0 {
		outcome = tried[0]
		// No fix can close a gap, and the case's own result reports the gaps already.
		if verdict.HasOnlyGaps(outcome) {
			outcome = outcome.Ended(result.Pass, "")
		}
		outcome = withoutOldFaults(outcome, *s.result)
		s.result.Fix = fix.Outcome(s.proposed, outcome)
	}
	if s.rounds++; s.rounds > fixRounds || len(tried) > 0 && outcome.Verdict != result.Fail {
		return nil, nil
	}
	if s.proposed, err = s.Next(outcome.Observation); len(s.proposed) == 0 {
		return nil, err
	}
	changed, err := s.cell.withChanges(s.proposed)
	return []scenario.Case{changed}, err
}

func (c Cell) withChanges(changes []result.Change) (scenario.Case, error) {
	changed, err := fix.Apply(c.Case, changes)
	changed.Scenario = fixedScenario
	if exempted := fix.Exempted(changes); len(exempted) > 0 && err == nil {
		request := c.target.Request
		request.Policies = c.Profile.Policies
		request.ExemptNamespaces = slices.Concat(request.ExemptNamespaces, exempted)
		changed.Profile, err = profile.Resolve(request)
	}
	return changed, err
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

// conclude leaves files only for changes that have worked.
func (s *changeSearch) conclude(folder execute.Folder) error {
	found := s.result.Fix
	if found.Verdict != result.Pass {
		found.Reason = cmp.Or(s.Obstacle, found.Reason)
		return nil
	}
	patches, patchesErr := fix.Patches(s.Case, found.Changes)
	additions, additionsErr := fix.Additions(found.Changes)
	if err := errors.Join(patchesErr, additionsErr); err != nil {
		return err
	}
	return errors.Join(saveFix(folder, s.result, patchFile, patches), saveFix(folder, s.result, objectsFile, additions), s.saveDiff(folder))
}

func (s *changeSearch) saveDiff(folder execute.Folder) error {
	if !s.cell.input.isManifests {
		return nil
	}
	var secrets secret.Set
	var leftOut outline.Values
	secrets.AddFrom(s.Case.Objects())
	if !s.isFullEvidence {
		leftOut.Add(s.Case.Objects()...)
	}
	found := s.result.Fix
	diff, err := fix.DiffOf(s.Case, found.Changes, s.cell.finders()[0].written, func(line string) bool { return leftOut.Hide(secrets.Hide(line)) != line })
	if err != nil {
		found.NoDiff = err.Error()
	}
	if err := saveFix(folder, s.result, diffFile, diff.Text); err != nil || len(diff.Text) == 0 {
		return err
	}
	found.Apply = diff.Command(found.Files[len(found.Files)-1])
	return nil
}
