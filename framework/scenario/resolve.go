package scenario

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

// Case is all that is needed to run one case. It refers to no file.
type Case struct {
	Scenario string `json:"scenario"`
	Name     string `json:"name"`
	// Variant tells the cells of a matrix apart that have this case, and Provider is set if its cell names one.
	Variant    string             `json:"variant,omitempty"`
	Provider   string             `json:"provider,omitempty"`
	Components []result.Component `json:"components,omitempty"`
	Cluster
	// Setup is undone after the case, so it is no part of the cluster.
	Setup profile.NodeSetup `json:"setup,omitzero"`
	Steps []Step            `json:"steps"`
	// StandIns maps the images that are to be replaced to their USER.
	StandIns map[string]string `json:"standIns,omitempty"`
	// RealImages is set for a case that needs its programs to run, so that no stand-in could prove it.
	RealImages bool `json:"realImages,omitempty"`
	// AsController has a controller's account create bare Pods under every profile, and not only under SCCs and PodSecurityPolicy.
	AsController bool `json:"asController,omitempty"`
	// NearestSCC reports a refused pod against one SCC, and not against all that it may use.
	NearestSCC bool `json:"nearestSCC,omitempty"`
	// Gaps are the files that were found with the case's own, and that it cannot judge.
	Gaps            []result.Gap         `json:"gaps,omitempty"`
	AcceptUnchecked []verdict.Acceptance `json:"acceptUnchecked,omitempty"`
	// Beside are the policies and webhooks of the run's other cases that cannot be put in this one's cluster.
	Beside []manifest.Object `json:"beside,omitempty"`
	// Selector names this case to Select.
	Selector string `json:"selector"`
	// Unrunnable is set if an upstream manifest could not be had.
	Unrunnable *Unrunnable `json:"unrunnable,omitempty"`
}

// Cluster is the cluster that a case asks for.
type Cluster struct {
	Kubernetes release.Version `json:"kubernetes"`
	// AnyPatch is set where only a minor was named.
	AnyPatch bool            `json:"anyPatch,omitempty"`
	Profile  profile.Profile `json:"profile"`
	// PrefersRKE2 is set where RKE2 itself is worth its cost, if it can be had.
	PrefersRKE2 bool `json:"prefersRKE2,omitempty"`
}

// Unrunnable is how a case ends without running.
type Unrunnable struct {
	Verdict result.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
}

// ID is "scenario/case", or "scenario/case@variant".
func (c Case) ID() string {
	return strings.TrimSuffix(c.Scenario+"/"+c.Name+"@"+c.Variant, "@")
}

// ReadsDenials reports whether the case judges running pods under SELinux.
func (c Case) ReadsDenials() bool {
	return c.Profile.Has(profile.SELinux) && slices.ContainsFunc(c.Steps, func(step Step) bool {
		return step.Probe != nil || step.Expect != nil && step.Expect.NeedsRunningPods()
	})
}

// Overrides take the place of what every case says. Zero values override nothing.
type Overrides struct {
	Kubernetes release.Version
	// AnyPatch says that Kubernetes stands for its minor.
	AnyPatch bool
	Profiles []profile.Name
	// Namespace is for objects that name none, where their deploy entry names none either.
	Namespace string
	// Fetch gets upstream manifests. Without it the cases are checked, and those that need one cannot be run.
	Fetch func(asset.File) ([]byte, error)
	// Components has the version that each is to start with, by name.
	Components map[string]string
	// RKE2 also sets the version of Kubernetes.
	RKE2 release.RKE2
	// Existing is the version of a cluster that is there already. A case that names no version takes it, and one that names
	// no hardening takes what that cluster has.
	Existing release.Version
	// AcceptUnchecked is added to each case's own.
	AcceptUnchecked []verdict.Acceptance
	// Recording lets a case have no expectation yet. It then expects to be admitted.
	Recording bool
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

// resolver works through one case.
type resolver struct {
	files      files
	file       string
	overrides  Overrides
	definition Definition
	resolved   Case
	// at is where the case has got to by the step that is being read.
	at Coordinates
}

func (s Scenario) resolve(definition Definition, overrides Overrides) (Case, error) {
	r := &resolver{files: s.files, file: s.File, overrides: overrides, definition: definition, resolved: Case{Scenario: s.Name, Name: definition.Name}}
	r.resolved.Selector, r.resolved.RealImages = r.resolved.ID(), definition.source.RealImages
	if s.File != "" {
		r.resolved.Selector = s.File + "/" + definition.Name
	}
	r.files.gaps = &r.resolved.Gaps
	r.resolved.AcceptUnchecked = slices.Concat(Acceptances(definition.source.AcceptUnchecked), overrides.AcceptUnchecked)
	var clusterErr error
	r.resolved.Cluster, clusterErr = definition.source.Cluster.resolve(r.files, overrides, definition.source.Position)
	r.at = definition.Coordinates(overrides)
	if r.resolved.Components = slices.Clone(r.at.Components); clusterErr == nil {
		r.at.Profiles = r.resolved.Profile.Names
	}
	err := errors.Join(clusterErr, r.readSetup(), r.readStandIns(), r.readSteps())
	return r.resolved, err
}

// Acceptances reads the entries of acceptUnchecked. A path among them starts at its file.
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
		if err := mustMatch(entry.User, imageUserPattern, "an image's USER", "root, 1000 or 1000:1000"); err != nil {
			return err
		}
		if r.resolved.StandIns == nil {
			r.resolved.StandIns = map[string]string{}
		}
		r.resolved.StandIns[entry.Image.Value] = entry.User.Value
	}
	return nil
}

// setAside takes a manifest that could not be had out of the user's faults, and ends the case with it.
func (r *resolver) setAside(err error) error {
	if _, unfetched := errors.AsType[component.FetchError](err); !unfetched {
		return err
	}
	r.resolved.Unrunnable = &Unrunnable{Verdict: result.Error, Reason: err.Error()}
	if errors.Is(err, asset.ErrUnavailable) {
		r.resolved.Unrunnable.Verdict = result.Skip
	}
	return nil
}
