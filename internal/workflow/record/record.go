// Package record writes what a run observed into the scenario files, as each case's expectation.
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

// All records what was observed, and runs the changed cases again until none changes. A case stops at the first step that
// fails, so each run can record only one step, and only another run shows that the recorded expectation holds.
func All(followUp execute.FollowUp, cases []scenario.Case, resolve func(selector string) ([]scenario.Case, error)) error {
	recorded := map[string]int{}
	for {
		var again []scenario.Case
		for i, c := range cases {
			step := scenariofile.StepToRecord(c, followUp.Results[i])
			// A step that differs from what was just recorded for it is unstable, and is not recorded again.
			if last, isRecorded := recorded[c.ID()]; step < 0 || isRecorded && step <= last {
				continue
			}
			if err := recordStep(c, step, followUp.Results[i].Steps[step].Outcome); err != nil {
				return err
			}
			followUp.Screen.Note(fmt.Sprintf("recorded step %d of %s in %s", step+1, c.ID(), c.Steps[step].Written.File))
			reread, err := resolve(c.Selector)
			if err != nil {
				return err
			}
			index := slices.IndexFunc(reread, func(other scenario.Case) bool { return other.ID() == c.ID() })
			cases[i] = reread[index]
			again = append(again, reread[index])
			recorded[c.ID()] = step
		}
		if err := followUp.RunAgain(again); err != nil || len(again) == 0 {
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

// Check refuses cases whose results could not be recorded, before anything runs.
func Check(cases []scenario.Case) error {
	for _, c := range cases {
		if c.Selector == c.ID() {
			return fmt.Errorf("--record writes to a scenario's file, and %s is built in; name a file or a folder", c.Scenario)
		}
		if slices.ContainsFunc(c.Steps, func(step scenario.Step) bool { return step.Written.ProfilesOverridden }) {
			return fmt.Errorf("--record would write what holds under --profile into %s, which has another profile; change it in the file, or add an expectation with when", c.Selector)
		}
	}
	return nil
}
