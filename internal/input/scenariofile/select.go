package scenariofile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
)

// Select returns the scenarios that the selectors name, each with only its selected cases. A selector is a built-in
// scenario, a file or a folder; the first two may be followed by /CASE. No selector means every built-in scenario.
func Select(builtIn []Scenario, selectors []string) ([]Scenario, error) {
	if len(selectors) == 0 {
		return builtIn, nil
	}
	var selected []Scenario
	var faults []error
	for _, selector := range selectors {
		found, err := selectOne(builtIn, selector)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		for _, scenario := range found {
			selected, err = add(selected, scenario)
			faults = append(faults, err)
		}
	}
	if err := joinDistinct(faults); err != nil {
		return nil, err
	}
	return selected, nil
}

// selectOne prefers a built-in scenario to a path of the same name, so that a command means the same in every folder.
func selectOne(builtIn []Scenario, selector string) ([]Scenario, error) {
	name, caseName, hasCase := strings.Cut(selector, "/")
	names := make([]string, len(builtIn))
	for i, scenario := range builtIn {
		names[i] = scenario.Name
	}
	_, statErr := os.Stat(selector)
	if index := slices.Index(names, name); index >= 0 && !strings.Contains(caseName, "/") {
		if !hasCase {
			return builtIn[index : index+1], nil
		}
		if found, err := withCase(builtIn[index:index+1], caseName); err == nil || statErr != nil {
			return found, err
		}
	}
	if statErr == nil {
		return Load(selector)
	}
	if info, err := os.Stat(filepath.Dir(selector)); err == nil && !info.IsDir() {
		scenarios, err := Load(filepath.Dir(selector))
		if err != nil {
			return nil, err
		}
		return withCase(scenarios, filepath.Base(selector))
	}
	if extension := filepath.Ext(name); extension != "" || name == "" || (files{}).isDir(name) {
		return nil, fmt.Errorf("%s: no such file or folder; check the path. A case follows a file, as in scenario.yaml/CASE", selector)
	}
	return nil, suggest.Unknown("scenario", name, names)
}

func withCase(scenarios []Scenario, name string) ([]Scenario, error) {
	var found []Scenario
	var names []string
	for _, scenario := range scenarios {
		for _, definition := range scenario.Cases {
			names = append(names, definition.Name)
			if definition.Name == name {
				narrowed := scenario
				narrowed.Cases = []Definition{definition}
				found = append(found, narrowed)
			}
		}
	}
	if len(found) == 0 {
		return nil, suggest.Unknown("case", name, names)
	}
	return found, nil
}

// add adds a scenario to the selection. A case that is selected twice runs once.
func add(selected []Scenario, scenario Scenario) ([]Scenario, error) {
	index := slices.IndexFunc(selected, func(other Scenario) bool { return other.Name == scenario.Name })
	if index < 0 {
		scenario.Cases = slices.Clone(scenario.Cases)
		return append(selected, scenario), nil
	}
	earlier := &selected[index]
	if !earlier.isSame(scenario) {
		return selected, scenario.position.Errorf("the scenario at %s is also named %q; rename one", earlier.position, scenario.Name)
	}
	for _, definition := range scenario.Cases {
		if !slices.ContainsFunc(earlier.Cases, func(other Definition) bool { return other.Name == definition.Name }) {
			earlier.Cases = append(earlier.Cases, definition)
		}
	}
	return selected, nil
}

func (s Scenario) isSame(other Scenario) bool {
	if s.File == "" || other.File == "" {
		return s.File == other.File
	}
	return survey.IsSame(s.File, other.File) && s.position.Line == other.position.Line
}
