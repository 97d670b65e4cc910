package scenariofile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/versionrange"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Coordinates are what differs between runs of one case.
type Coordinates struct {
	Kubernetes release.Version
	Profiles   []profile.Name
	Components []result.Component
}

func (c Coordinates) String() string {
	parts := []string{fmt.Sprintf("Kubernetes %s with %s", c.Kubernetes, c.Profiles)}
	for _, component := range c.Components {
		parts = append(parts, component.Name+" "+component.Version)
	}
	return strings.Join(parts, ", ")
}

// Condition holds where all of its keys do. The zero value always holds.
type Condition struct {
	kubernetes *versionrange.Range
	// profiles needs only one of them.
	profiles   []profile.Name
	components map[string]versionrange.Range
}

type conditionSource struct {
	Kubernetes yamlfile.String   `yaml:"kubernetes"`
	Profile    []yamlfile.String `yaml:"profile"`
	Components yamlfile.Node     `yaml:"components"`
}

// ReadCondition reads a mapping with the keys kubernetes, profile and components.
func ReadCondition(node yamlfile.Node) (Condition, error) {
	source, err := yamlfile.Decode[conditionSource](node)
	faults := []error{err, checkFilledIn(node)}
	condition := Condition{components: map[string]versionrange.Range{}}
	for _, field := range node.Fields {
		if field.Value.IsSet() && field.Value.Kind != yamlfile.Scalar && len(field.Value.Items)+len(field.Value.Fields) == 0 {
			faults = append(faults, field.Errorf("%s is empty; fill it in or remove it", field.Key))
		}
	}
	if source.Kubernetes.IsSet() {
		versions, err := versionrange.Parse(source.Kubernetes.Value)
		condition.kubernetes = &versions
		faults = append(faults, source.Kubernetes.Wrap(err))
	}
	for _, text := range source.Profile {
		name, err := profile.ParseName(text.Value)
		condition.profiles = append(condition.profiles, name)
		faults = append(faults, text.Wrap(err))
	}
	if source.Components.IsSet() && source.Components.Kind != yamlfile.Mapping {
		faults = append(faults, source.Components.Errorf(`components must be a mapping, such as {fleet-agent: ">=0.10"}`))
	}
	for _, field := range source.Components.Fields {
		versions, err := versionrange.Parse(field.Value.Value)
		condition.components[field.Key] = versions
		faults = append(faults, field.Wrap(err))
	}
	return condition, errors.Join(faults...)
}

// HasRange reports whether the condition is about a version.
func (c Condition) HasRange() bool {
	return c.kubernetes != nil || len(c.components) > 0
}

// Holds is false for a component that the case does not have.
func (c Condition) Holds(at Coordinates) bool {
	for name, versions := range c.components {
		if !slices.ContainsFunc(at.Components, func(one result.Component) bool { return one.Name == name && versions.Has(one.Version) }) {
			return false
		}
	}
	hasProfile := len(c.profiles) == 0 || slices.ContainsFunc(c.profiles, func(name profile.Name) bool { return slices.Contains(at.Profiles, name) })
	return hasProfile && (c.kubernetes == nil || c.kubernetes.Has(at.Kubernetes.String()))
}

// readExpectation checks every alternative, and gives the step the first whose condition holds.
func (r *resolver) readExpectation(step *scenario.Step, alternatives []expectSource, owner yamlfile.Position) error {
	if len(alternatives) == 0 {
		alternatives = []expectSource{{}}
	}
	var faults []error
	for i, alternative := range alternatives {
		expectation, expectErr := alternative.resolve(owner)
		isBlank := r.overrides.Recording && alternative.isEmpty()
		if isBlank {
			expectation = &verdict.Expectation{State: result.Admitted}
			expectErr = nil
		}
		condition, conditionErr := ReadCondition(alternative.When)
		faults = append(faults, expectErr, conditionErr, r.checkComponentsIn(alternative.When))
		if len(alternative.When.Fields) == 0 && i < len(alternatives)-1 {
			faults = append(faults, alternative.Position.Errorf("this expectation has no when, so those after it would never count; put it last"))
		}
		if step.Expect == nil && conditionErr == nil && condition.Holds(r.at) {
			step.Expect = expectation
			step.Written = scenario.Written{File: r.file, Alternative: i, IsBlank: isBlank}
			step.Written.IsOfAnotherProfile = r.hasOtherProfiles() && len(alternatives) == 1 && len(alternative.When.Fields) == 0
		}
	}
	if err := errors.Join(faults...); step.Expect == nil {
		step.Expect = &verdict.Expectation{}
		return cmp.Or(err, alternatives[0].Position.Errorf("no expectation holds for %s; add one, or one without when", r.at))
	}
	return errors.Join(faults...)
}

// checkComponentsIn keeps a mistyped name from handing the case to the next alternative.
func (r *resolver) checkComponentsIn(when yamlfile.Node) error {
	var names []string
	for _, one := range r.resolved.Components {
		names = append(names, one.Name)
	}
	for _, field := range when.Get("components").Fields {
		if !slices.Contains(names, field.Key) {
			return field.Errorf("the case has no component %q; it has %q", field.Key, names)
		}
	}
	return nil
}
