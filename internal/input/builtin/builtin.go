package builtin

import (
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// Select reads what the arguments name.
func Select(selectors []string) ([]scenariofile.Scenario, error) {
	builtIn, err := scenarios.BuiltIn()
	if err != nil {
		return nil, exit.Untested(err)
	}
	return scenariofile.Select(builtIn, selectors)
}

func Cases() ([]scenario.Case, error) {
	builtIn, err := scenarios.BuiltIn()
	if err != nil {
		return nil, err
	}
	return scenariofile.Resolve(builtIn, scenariofile.Overrides{})
}
