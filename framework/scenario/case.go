// Package scenario describes what to test, as plain data. A [Case] names the [Cluster] that it needs, and lists the [Step] values to run on it.
//
// Scenario files are read into these types. A Go test can also build a case itself, and give it to a runner's session.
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
	// Variant tells apart the cells of a matrix that run this case. Provider is set if the cell names a provider.
	Variant    string             `json:"variant,omitempty"`
	Provider   string             `json:"provider,omitempty"`
	Components []result.Component `json:"components,omitempty"`
	// Product, if set, goes into the result, with the images and the privileges of the case's workloads added.
	Product *result.Product `json:"product,omitempty"`
	Cluster
	// Setup changes the nodes. It is undone after the case, so it is not part of Cluster.
	Setup setup.Nodes `json:"setup,omitzero"`
	Steps []Step      `json:"steps"`
	// StandIns maps each image that is to be replaced by a stand-in to that image's USER.
	StandIns map[string]string `json:"standIns,omitempty"`
	// RealImages forbids stand-ins, for a case that needs its real programs to run.
	RealImages bool `json:"realImages,omitempty"`
	// AsController creates bare Pods as a controller's service account under every profile. Otherwise that happens only under SCCs and
	// PodSecurityPolicy.
	AsController bool `json:"asController,omitempty"`
	// NearestSCC reports a refused pod's violations of the nearest SCC only, instead of all the SCCs that it may use.
	NearestSCC bool `json:"nearestSCC,omitempty"`
	// OnlyRefusals spares the question whether each admitted pod needed an exemption.
	OnlyRefusals bool `json:"onlyRefusals,omitempty"`
	// JudgeBy chooses the path. If it is empty, a case that is only about admission is judged by dry runs where that gives the same answer.
	JudgeBy result.Path `json:"judgeBy,omitempty"`
	// Gaps are the files in the case's input that it cannot judge.
	Gaps            []result.Gap         `json:"gaps,omitempty"`
	AcceptUnchecked []verdict.Acceptance `json:"acceptUnchecked,omitempty"`
	// OtherPolicies are the policies and webhooks from the run's other cases that cannot be installed in this case's cluster.
	OtherPolicies []manifest.Object `json:"beside,omitempty"`
	// Selector is the argument that selects this case on the command line.
	Selector string `json:"selector"`
	// Unrunnable is set if a manifest or a chart could not be downloaded.
	Unrunnable *Unrunnable `json:"unrunnable,omitempty"`
}

// Cluster is the cluster that a case asks for.
type Cluster struct {
	Kubernetes release.Version `json:"kubernetes"`
	// AnyPatch is set if only a minor version was named, so that any of its patch releases will do.
	AnyPatch bool            `json:"anyPatch,omitempty"`
	Profile  profile.Profile `json:"profile"`
	// PrefersRKE2 asks for real RKE2 where it is available, although it starts more slowly.
	PrefersRKE2 bool `json:"prefersRKE2,omitempty"`
}

// Unrunnable is the verdict of a case that cannot be started.
type Unrunnable struct {
	Verdict result.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
}

// ID is "scenario/case", or "scenario/case@variant".
func (c Case) ID() string {
	return strings.TrimSuffix(c.Scenario+"/"+c.Name+"@"+c.Variant, "@")
}

// ReadsDenials reports whether the case runs pods under SELinux, and so needs the kernel's denials.
func (c Case) ReadsDenials() bool {
	return c.Profile.Has(profile.SELinux) && slices.ContainsFunc(c.Steps, func(step Step) bool {
		return step.Probe != nil || step.HelmTest != "" || step.Expect != nil && step.Expect.NeedsRunningPods()
	})
}

// Objects returns all that the case's steps are expected to deploy.
func (c Case) Objects() (objects []manifest.Object) {
	for _, step := range c.Steps {
		objects = append(objects, step.Objects()...)
	}
	return objects
}
