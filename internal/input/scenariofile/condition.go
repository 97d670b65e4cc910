package scenariofile

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/versionrange"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Condition is the when of an expectation. It holds if all of its keys match. The zero value always holds.
type Condition struct {
	kubernetes *versionrange.Range
	// profiles matches if the case has any one of them.
	profiles   []profile.Name
	components map[string]versionrange.Range
}

// ReadCondition reads a mapping with the keys kubernetes, profile and components.
func ReadCondition(node yamlfile.Node) (Condition, error) {
	source, err := yamlfile.Decode[conditionSource](node)
	faults := []error{err, checkNotBlank(node)}
	condition := Condition{components: map[string]versionrange.Range{}}
	for _, field := range node.Fields {
		if !field.Value.IsBlank() { // checkNotBlank has reported those
			faults = append(faults, field.CheckFilled())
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

// Holds reports whether the condition matches. It does not if it names a component that the case lacks.
func (c Condition) Holds(at Coordinates) bool {
	for name, versions := range c.components {
		if !slices.ContainsFunc(at.Components, func(one result.Component) bool { return one.Name == name && versions.Has(one.Version) }) {
			return false
		}
	}
	hasProfile := len(c.profiles) == 0 || slices.ContainsFunc(c.profiles, func(name profile.Name) bool {
		general, err := name.On(at.Kubernetes)
		return err == nil && slices.Contains(at.Profiles, general)
	})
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
			step.Written.ProfilesOverridden = r.hasOtherProfiles() && len(alternatives) == 1 && len(alternative.When.Fields) == 0
		}
	}
	err := errors.Join(faults...)
	if step.Expect == nil {
		step.Expect = &verdict.Expectation{}
		return cmp.Or(err, alternatives[0].Position.Errorf("no expectation holds for %s; add one, or one without when", r.at))
	}
	return err
}

// checkComponentsIn refuses a component that the case lacks. A mistyped name would otherwise silently select the next alternative.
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

// hasOtherProfiles reports whether the run overrides the case's profiles with different ones.
func (r *resolver) hasOtherProfiles() bool {
	own := r.definition.source.Cluster.profileNames()
	if len(own) == 0 {
		own = []profile.Name{profile.Restricted}
	}
	return len(r.overrides.Profiles) > 0 && !slices.Equal(sorted.Set(r.overrides.Profiles), sorted.Set(own))
}
