package scenario

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/input/setup"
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
	Setup setup.Nodes `json:"setup,omitzero"`
	Steps []Step      `json:"steps"`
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
