package scenario

import (
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Step is at most one thing to do, and what must then be so.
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
	// Expect is about all of the case's workloads so far. Without it the step only has to be carried out.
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

// Probe is a question to an object, with one of Exec, HTTP, Log and Field, and the answer that it must come to give.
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

	// Equals and Contains are about the output, the body or the field. Equals ignores space at either end.
	Equals   *string `json:"equals,omitempty"`
	Contains string  `json:"contains,omitempty"`
	// Timeout defaults to that for workloads to settle.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// HTTPProbe is a GET request to a pod.
type HTTPProbe struct {
	Scheme string `json:"scheme"`
	Port   int    `json:"port"`
	Path   string `json:"path"`
	Status int    `json:"status"`
}

// Checks reports whether the step can fail for what a workload does.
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
		objects = append(append(objects, install.Preview...), install.Then...)
	}
	return objects
}

// Imports reports whether the step has a Rancher server write a manifest.
func (s Step) Imports() bool {
	return slices.ContainsFunc(s.Installs, func(install Install) bool { return install.Import != nil })
}

// Written is where a step's expectation is in its file.
type Written struct {
	// File is empty for a built-in scenario.
	File string
	// Step counts the case's own steps from 1, and is 0 for the case itself. Alternative is the one of a list that holds.
	Step, Alternative int
	// IsBlank is set for one that has yet to be recorded.
	IsBlank bool
	// IsOfAnotherProfile is set where the case has been given other profiles than its own, and the expectation has no condition.
	IsOfAnotherProfile bool
}
