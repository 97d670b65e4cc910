package scenario

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Step is at most one action, and what is expected after it.
type Step struct {
	// Name says in reports what the step is for.
	Name   string            `json:"name,omitempty"`
	Deploy []manifest.Object `json:"deploy,omitempty"`
	// Installs come after Deploy, in order.
	Installs []Install `json:"installs,omitempty"`
	// Uninstall and HelmTest are names of Helm releases.
	Uninstall   string             `json:"uninstall,omitempty"`
	HelmTest    string             `json:"helmTest,omitempty"`
	Rollback    *Rollback          `json:"rollback,omitempty"`
	Assert      *Assertion         `json:"assert,omitempty"`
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
	case s.HelmTest != "":
		return "helmTest"
	case s.Rollback != nil:
		return "rollback"
	case s.Assert != nil && s.Assert.Absent:
		return "absent"
	case s.Assert != nil:
		return "assert"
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

// Rollback returns a Helm release to an earlier revision.
type Rollback struct {
	Release string `json:"release"`
	// Revision counts from 1. It defaults to the one before the current one.
	Revision int `json:"revision,omitempty"`
}

// Checks reports whether the step can tell a product that works from one that does not.
func (s Step) Checks() bool {
	return s.Expect != nil || s.Asks() || s.HelmTest != ""
}

// Asks reports whether the step's action is a question, which changes none of the case's objects.
func (s Step) Asks() bool {
	return s.Probe != nil || s.Assert != nil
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
