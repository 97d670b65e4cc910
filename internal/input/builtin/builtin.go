// Package builtin selects scenarios from the built-in ones and from files.
package builtin

import (
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// Select returns the scenarios that the selectors name, or all built-in ones if there are no selectors.
func Select(selectors []string) ([]scenariofile.Scenario, error) {
	builtIn, err := scenarios.BuiltIn()
	if err != nil {
		return nil, exit.Untested(err)
	}
	return scenariofile.Select(builtIn, selectors)
}

// Cases returns every built-in case, without fetching any upstream file.
func Cases() ([]scenario.Case, error) {
	builtIn, err := scenarios.BuiltIn()
	if err != nil {
		return nil, err
	}
	return scenariofile.Resolve(builtIn, scenariofile.Overrides{})
}
