package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// checkRecordable keeps a run from starting whose results could go nowhere.
func (r *runFlags) checkRecordable(cases []scenario.Case) error {
	if r.keep {
		return errors.New("--record runs a case more than once, and --keep would keep every cluster; leave one out")
	}
	for _, c := range cases {
		if c.Selector == c.ID() {
			return fmt.Errorf("--record writes to a scenario's file, and %s is built in; name a file or a folder", c.Scenario)
		}
		if slices.ContainsFunc(c.Steps, func(step scenario.Step) bool { return step.Written.IsOfAnotherProfile }) {
			return fmt.Errorf("--record would write what holds under --profile into %s, which has another profile; change it in the file, or add an expectation with when", c.Selector)
		}
	}
	return nil
}

// recordAll writes what was observed and runs the changed cases again, since a case stops at the first step that fails, and since
// only that shows the expectation to be right.
func recordAll(sequel sequel, cases []scenario.Case, resolve func(selector string) ([]scenario.Case, error)) error {
	recorded := map[string]int{}
	for {
		var again []scenario.Case
		for i, c := range cases {
			step := scenariofile.StepToRecord(c, sequel.results[i])
			// A step that differs from what has just been recorded for it is not going to settle.
			if last, isRecorded := recorded[c.ID()]; step < 0 || isRecorded && step <= last {
				continue
			}
			if err := recordStep(c, step, sequel.results[i].Steps[step].Outcome); err != nil {
				return err
			}
			sequel.screen.note(fmt.Sprintf("recorded step %d of %s in %s", step+1, c.ID(), c.Steps[step].Written.File))
			reread, err := resolve(c.Selector)
			if err != nil {
				return err
			}
			index := slices.IndexFunc(reread, func(other scenario.Case) bool { return other.ID() == c.ID() })
			cases[i], again, recorded[c.ID()] = reread[index], append(again, reread[index]), step
		}
		tried, err := sequel.try(again)
		for _, outcome := range tried {
			outcome = sequel.e.onTerms(outcome)
			outcome.Rerun = sequel.e.reruns[outcome.ID]
			sequel.results[slices.IndexFunc(cases, func(c scenario.Case) bool { return c.ID() == outcome.ID })] = outcome
			sequel.screen.result(outcome)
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
