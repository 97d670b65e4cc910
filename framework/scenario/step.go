package scenario

import (
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Step is at most one action, and what is expected after it.
type Step struct {
	Deploy []manifest.Object `json:"deploy,omitempty"`
	// Installs come after Deploy, in order.
	Installs []Install `json:"installs,omitempty"`
	// Uninstall is the name of a Helm release.
	Uninstall   string             `json:"uninstall,omitempty"`
	Patch       *manifest.Patch    `json:"patch,omitempty"`
	Delete      *manifest.Deletion `json:"delete,omitempty"`
	Probe       *Probe             `json:"probe,omitempty"`
	Reconfigure *profile.Profile   `json:"reconfigure,omitempty"`
	// Expect covers all the workloads that the case has deployed so far. Without it the action only has to succeed.
	Expect  *verdict.Expectation `json:"expect,omitempty"`
	Written Written              `json:"-"`
}

// Action names what the step does.
func (s Step) Action() string {
	switch {
	case len(s.Deploy)+len(s.Installs) > 0:
		return "deploy"
	case s.Uninstall != "":
		return "uninstall"
	case s.Patch != nil:
		return "patch"
	case s.Delete != nil:
		return "delete"
	case s.Probe != nil:
		return "probe"
	case s.Reconfigure != nil:
		return "reconfigure"
	default:
		return "expect"
	}
}

// Probe checks an object with one of Exec, HTTP, Log and Field. It is repeated until it gets the expected answer or times out.
type Probe struct {
	Object manifest.Ref `json:"object"`
	// Container defaults to the pod's first.
	Container string `json:"container,omitempty"`

	Exec     []string   `json:"exec,omitempty"`
	ExitCode int        `json:"exitCode,omitempty"`
	HTTP     *HTTPProbe `json:"http,omitempty"`
	// Log is text that a line of the log must contain.
	Log string `json:"log,omitempty"`
	// Field is a JSONPath template, as for kubectl.
	Field string `json:"field,omitempty"`

	// Equals and Contains check the command's output, the response's body or the field. Equals ignores space at either end.
	Equals   *string `json:"equals,omitempty"`
	Contains string  `json:"contains,omitempty"`
	// Timeout defaults to the time that workloads get to settle.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// HTTPProbe is a GET request to a pod.
type HTTPProbe struct {
	Scheme string `json:"scheme"`
	Port   int    `json:"port"`
	Path   string `json:"path"`
	Status int    `json:"status"`
}

// Checks reports whether the step has an expectation or a probe.
func (s Step) Checks() bool {
	return s.Expect != nil || s.Probe != nil
}

// ExpectsRefusedStart reports whether the step passes only on a cluster that does not start.
func (s Step) ExpectsRefusedStart() bool {
	return s.Expect != nil && slices.ContainsFunc(s.Expect.Violations, func(expected violation.Violation) bool { return expected.Source == violation.CIS })
}

// Objects returns all that the step is expected to deploy.
func (s Step) Objects() []manifest.Object {
	objects := slices.Clone(s.Deploy)
	for _, install := range s.Installs {
		objects = slices.Concat(objects, install.Preview, install.Then)
	}
	return objects
}

// Imports reports whether the step imports the cluster into a Rancher server.
func (s Step) Imports() bool {
	return slices.ContainsFunc(s.Installs, func(install Install) bool { return install.Import != nil })
}

// Written says where a step's expectation is in its scenario file, so that it can be recorded there.
type Written struct {
	// File is empty for a built-in scenario.
	File string
	// Step is 0 for the case's own expect, and counts its steps from 1. Alternative is the index in a list of expectations.
	Step, Alternative int
	// IsBlank is set if the expectation is empty and has yet to be recorded.
	IsBlank bool
	// ProfilesOverridden is set if the run overrides the case's profiles and the expectation has no when.
	ProfilesOverridden bool
}

// Install is a deploy entry whose objects are known for sure only once there is a cluster. It has either Chart or Import.
type Install struct {
	Chart  *chart.Release `json:"chart,omitempty"`
	Import *Import        `json:"rancher,omitempty"`
	// Preview are the objects that the install is expected to create.
	Preview []manifest.Object `json:"preview"`
	// Then are the objects of the entries that follow it, up to the next install.
	Then []manifest.Object `json:"then,omitempty"`
}

// Import deploys Rancher's agent from the manifest that a Rancher server generates for the cluster.
type Import struct {
	// Version is the tag of the server to start, if the user names none.
	Version string           `json:"version"`
	Origin  string           `json:"origin"`
	Patches []manifest.Patch `json:"patches,omitempty"`
}
