package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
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
