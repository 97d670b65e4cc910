package scenario

import (
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
)

// Case is all that is needed to run one case. It refers to no file.
type Case struct {
	Scenario   string          `json:"scenario"`
	Name       string          `json:"name"`
	Kubernetes release.Version `json:"kubernetes"`
	Profile    profile.Profile `json:"profile"`
	Steps      []Step          `json:"steps"`
	// Selector names this case to Select.
	Selector string `json:"selector"`
}

// Step is something to do, and what must come of it.
type Step struct {
	Deploy []manifest.Object   `json:"deploy"`
	Expect verdict.Expectation `json:"expect"`
}

// ID is "scenario/case".
func (c Case) ID() string {
	return c.Scenario + "/" + c.Name
}

// Overrides take the place of what every case says. Zero values override nothing.
type Overrides struct {
	Kubernetes release.Version
	Profiles   []profile.Name
	// Namespace is for objects that name none, where their deploy entry names none either.
	Namespace string
}

// Resolve reads the files that the cases name and renders their objects. It reports every fault that it finds.
func Resolve(scenarios []Scenario, overrides Overrides) ([]Case, error) {
	var cases []Case
	var faults []error
	for _, scenario := range scenarios {
		for _, definition := range scenario.Cases {
			resolved, err := scenario.resolve(definition, overrides)
			cases, faults = append(cases, resolved), append(faults, err)
		}
	}
	if err := joinDistinct(faults); err != nil {
		return nil, err
	}
	return cases, nil
}

func (s Scenario) resolve(definition Definition, overrides Overrides) (Case, error) {
	source := definition.source
	resolved := Case{Scenario: s.Name, Name: definition.Name}
	resolved.Selector = resolved.ID()
	if s.File != "" {
		resolved.Selector = s.File + "/" + definition.Name
	}
	var clusterErr error
	resolved.Kubernetes, resolved.Profile, clusterErr = source.Cluster.resolve(s.files, overrides, source.Position)
	objects, deployErr := render(s.files, source.Deploy, overrides.Namespace)
	if len(source.Deploy) == 0 {
		deployErr = source.Position.Errorf("the case %q deploys nothing; add a deploy entry to it or to the scenario", definition.Name)
	}
	expectation, expectErr := source.Expect.resolve(source.Position)
	resolved.Steps = []Step{{Deploy: objects, Expect: expectation}}
	return resolved, errors.Join(clusterErr, deployErr, expectErr)
}
