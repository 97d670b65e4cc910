package scenariofile

import (
	"errors"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

// Overrides replace what the cases say. Zero values override nothing.
type Overrides struct {
	Kubernetes release.Version
	// DefaultKubernetes is for the cases that name no version. It defaults to release.FallbackKubernetes.
	DefaultKubernetes string
	// AnyPatch lets any patch release of the same minor version stand in for Kubernetes.
	AnyPatch bool
	Profiles []profile.Name
	// Namespace is for objects that name none, where their deploy entry names none either.
	Namespace string
	// Fetch downloads manifests and charts. Without it the cases are still checked, but those that need a download cannot run.
	Fetch func(asset.File) ([]byte, error)
	// Components maps a component's name to the version that it starts with.
	Components map[string]string
	// Values are files of values for every chart, over all its own. Policies are added to the cluster's own.
	Values, Policies []yamlfile.String
	// RKE2 also sets the version of Kubernetes.
	RKE2 release.RKE2
	// Existing is the version of an existing cluster. A case that names no version or no hardening takes that cluster's.
	Existing release.Version
	// AcceptUnchecked is added to each case's own.
	AcceptUnchecked []verdict.Acceptance
	// Recording lets a case have no expectation yet. It then expects to be admitted.
	Recording bool
}

// Resolve reads the files that the cases name and renders their objects. It reports every fault that it finds.
func Resolve(scenarios []Scenario, overrides Overrides) ([]scenario.Case, error) {
	var cases []scenario.Case
	var faults []error
	for _, one := range scenarios {
		for _, definition := range one.Cases {
			resolved, err := one.resolve(definition, overrides)
			cases = append(cases, resolved)
			faults = append(faults, err)
		}
	}
	if err := joinDistinct(faults); err != nil {
		return nil, err
	}
	return cases, nil
}

// resolver works through one case.
type resolver struct {
	files      files
	file       string
	overrides  Overrides
	definition Definition
	resolved   scenario.Case
	// at holds the versions and profiles in force at the step that is being read.
	at Coordinates
	// releases has the revisions so far of each installed Helm release, by its name.
	releases map[string][]revision
}

func (s Scenario) resolve(definition Definition, overrides Overrides) (scenario.Case, error) {
	r := &resolver{files: s.files, file: s.File, overrides: overrides, definition: definition, resolved: scenario.Case{Scenario: s.Name, Name: definition.Name}}
	r.releases = map[string][]revision{}
	r.resolved.Selector = r.resolved.ID()
	r.resolved.RealImages = definition.source.RealImages
	if s.File != "" {
		r.resolved.Selector = s.File + "/" + definition.Name
	}
	r.files.gaps = &r.resolved.Gaps
	r.resolved.AcceptUnchecked = slices.Concat(Acceptances(definition.source.AcceptUnchecked), overrides.AcceptUnchecked)
	var clusterErr error
	r.resolved.Cluster, clusterErr = definition.source.Cluster.resolve(r.files, overrides, definition.source.Position)
	r.at = definition.Coordinates(overrides)
	r.resolved.Components = slices.Clone(r.at.Components)
	if clusterErr == nil {
		r.at.Profiles = r.resolved.Profile.Names
	}
	err := errors.Join(clusterErr, r.readSetup(), r.readStandIns(), r.readSteps())
	return r.resolved, err
}

// Acceptances reads the entries of acceptUnchecked. A relative path starts at the file that lists it.
func Acceptances(entries []yamlfile.String) (acceptances []verdict.Acceptance) {
	for _, entry := range entries {
		acceptances = append(acceptances, verdict.Acceptance{Name: entry.Value, Dir: entry.Resolve(".")})
	}
	return acceptances
}

var imageUserPattern = regexp.MustCompile(`^\w[\w.-]*(:\w[\w.-]*)?$`)

func (r *resolver) readStandIns() error {
	for _, entry := range r.definition.source.StandIns {
		if !entry.Image.IsSet() || !entry.User.IsSet() {
			return entry.Position.Errorf("a stand-in needs the image that it replaces and that image's user, such as root or 1000")
		}
		if err := checkPattern(entry.User, imageUserPattern, "an image's USER", "root, 1000 or 1000:1000"); err != nil {
			return err
		}
		if r.resolved.StandIns == nil {
			r.resolved.StandIns = map[string]string{}
		}
		r.resolved.StandIns[entry.Image.Value] = entry.User.Value
	}
	return nil
}

// recordFetchError marks the case as unrunnable if a download failed, since the file is not at fault. It returns any other error.
func (r *resolver) recordFetchError(err error) error {
	if _, isFetchError := errors.AsType[component.FetchError](err); !isFetchError {
		return err
	}
	r.resolved.Unrunnable = &scenario.Unrunnable{Verdict: result.Error, Reason: err.Error()}
	if errors.Is(err, asset.ErrUnavailable) {
		r.resolved.Unrunnable.Verdict = result.Skip
	}
	return nil
}

// joinDistinct joins errors without repeats. An error in what cases inherit is found once for each case.
func joinDistinct(faults []error) error {
	var distinct []error
	var collect func([]error)
	collect = func(faults []error) {
		for _, fault := range faults {
			if joined, ok := fault.(interface{ Unwrap() []error }); ok {
				collect(joined.Unwrap())
			} else if fault != nil && !slices.ContainsFunc(distinct, func(seen error) bool { return seen.Error() == fault.Error() }) {
				distinct = append(distinct, fault)
			}
		}
	}
	collect(faults)
	return errors.Join(distinct...)
}
