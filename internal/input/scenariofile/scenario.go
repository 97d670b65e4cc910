// Package scenariofile reads scenario files, checks them, and resolves each case into what is to be run.
package scenariofile

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Scenario is a named group of cases.
type Scenario struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	// Report is the bug that the scenario reproduces.
	Report string       `json:"report,omitempty"`
	Cases  []Definition `json:"cases"`
	// File is where the scenario was read from. It is empty for a built-in one.
	File string `json:"file,omitempty"`

	position yamlfile.Position
	files    files
}

// Definition is a case as its file describes it, with what it inherits filled in.
type Definition struct {
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty"`

	source caseSource
	node   yamlfile.Node
}

func readScenarios(file string, data []byte) ([]Scenario, error) {
	documents, err := yamlfile.Documents(file, data)
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 {
		return nil, yamlfile.Position{File: file, Line: 1}.Errorf("this file is empty; a scenario starts with apiVersion: %s", apiVersion)
	}
	scenarios := make([]Scenario, len(documents))
	faults := make([]error, len(documents))
	for i, document := range documents {
		scenarios[i], faults[i] = parse(document.Node)
	}
	return scenarios, errors.Join(faults...)
}

func parse(root yamlfile.Node) (Scenario, error) {
	if err := checkHeader(root); err != nil {
		return Scenario{}, err
	}
	source, err := yamlfile.Decode[scenarioSource](root)
	if err != nil {
		return Scenario{}, err
	}
	faults := []error{checkName("scenario", source.Name, source.Position), checkEntryNames(root.Get("deploy"))}
	if len(source.Cases) == 0 {
		faults = append(faults, root.Errorf("this scenario has no cases; add one with a name and an expect"))
	}
	scenario := Scenario{Name: source.Name.Value, Summary: source.Summary.Value, Report: source.Report.Value, position: source.Name.Position}
	lines := map[string]int{}
	for _, node := range root.Get("cases").Items {
		inherited := inherit(root, node)
		merged, err := yamlfile.Decode[caseSource](inherited)
		faults = append(faults, err, checkEntryNames(node.Get("deploy")), checkExpect(node), checkName("case", merged.Name, node.Position))
		if first, repeated := lines[merged.Name.Value]; repeated && merged.Name.IsSet() {
			faults = append(faults, merged.Name.Errorf("the case on line %d is also named %q; rename one", first, merged.Name.Value))
		}
		lines[merged.Name.Value] = node.Line
		scenario.Cases = append(scenario.Cases, Definition{Name: merged.Name.Value, Summary: merged.Summary.Value, source: merged, node: inherited})
	}
	return scenario, errors.Join(faults...)
}

// checkHeader runs before the keys are checked, so that a manifest given by mistake gets one error instead of one for each key.
func checkHeader(root yamlfile.Node) error {
	gotVersion := root.Get("apiVersion")
	gotKind := root.Get("kind")
	switch {
	case gotVersion.Value == apiVersion && gotKind.Value == kind:
		return nil
	case gotVersion.Value == apiVersion && gotKind.Value == "Matrix":
		return gotKind.Errorf("this is a matrix; run it with gauntlet matrix")
	case gotVersion.Value == apiVersion && gotKind.IsSet():
		return gotKind.Wrap(suggest.Unknown("kind", gotKind.Value, []string{kind}))
	case gotKind.Value == kind && gotVersion.IsSet():
		return gotVersion.Wrap(suggest.Unknown("apiVersion", gotVersion.Value, []string{apiVersion}))
	default:
		return root.Errorf("this is not a scenario; one starts with apiVersion: %s and kind: %s, and names its manifests under deploy. "+
			"To test a manifest as it is, use gauntlet check",
			apiVersion, kind)
	}
}

// Names become folders, Ginkgo labels and arguments, so they hold nothing that any of these would read as syntax.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

func checkName(what string, name yamlfile.String, owner yamlfile.Position) error {
	switch {
	case !name.IsSet():
		return cmp.Or(name.Position, owner).Errorf("this %s has no name; add one", what)
	case !namePattern.MatchString(name.Value):
		return name.Errorf("%q is not a valid name; use up to 100 letters, digits, dots, dashes and underscores, and start with a letter or digit", name.Value)
	default:
		return nil
	}
}

// Text returns the case as JSON, as it was written, with what it inherits from its scenario.
func (d Definition) Text() ([]byte, error) {
	return json.Marshal(d.node)
}
