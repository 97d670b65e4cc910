package record

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// All writes what was observed and runs the changed cases again, since a case stops at the first step that fails, and since
// only that shows the expectation to be right.
func All(sequel execute.FollowUp, cases []scenario.Case, resolve func(selector string) ([]scenario.Case, error)) error {
	recorded := map[string]int{}
	for {
		var again []scenario.Case
		for i, c := range cases {
			step := scenariofile.StepToRecord(c, sequel.Results[i])
			// A step that differs from what has just been recorded for it is not going to settle.
			if last, isRecorded := recorded[c.ID()]; step < 0 || isRecorded && step <= last {
				continue
			}
			if err := recordStep(c, step, sequel.Results[i].Steps[step].Outcome); err != nil {
				return err
			}
			sequel.Screen.Note(fmt.Sprintf("recorded step %d of %s in %s", step+1, c.ID(), c.Steps[step].Written.File))
			reread, err := resolve(c.Selector)
			if err != nil {
				return err
			}
			index := slices.IndexFunc(reread, func(other scenario.Case) bool { return other.ID() == c.ID() })
			cases[i] = reread[index]
			again = append(again, reread[index])
			recorded[c.ID()] = step
		}
		tried, err := sequel.Try(again)
		for _, outcome := range tried {
			outcome = sequel.Execution.OnTerms(outcome)
			outcome.Rerun = sequel.Execution.Reruns[outcome.ID]
			sequel.Results[slices.IndexFunc(cases, func(c scenario.Case) bool { return c.ID() == outcome.ID })] = outcome
			sequel.Screen.Result(outcome)
		}
		if err != nil || len(again) == 0 {
			return err
		}
	}
}

func recordStep(c scenario.Case, step int, observed result.Outcome) error {
	file, err := filepath.EvalSymlinks(c.Steps[step].Written.File)
	var content []byte
	if err == nil {
		content, err = os.ReadFile(file)
	}
	if err == nil {
		content, err = scenariofile.Record(c, content, step, observed)
	}
	if err == nil {
		err = renameio.WriteFile(file, content, 0o644, renameio.WithTempDir(filepath.Dir(file)), renameio.WithExistingPermissions())
	}
	if err != nil {
		return fmt.Errorf("%s was not recorded: %w", c.ID(), err)
	}
	return nil
}
