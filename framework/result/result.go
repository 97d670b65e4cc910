// Package result holds what a run found. A session's Run returns a [Result] for each case, and results.json holds the same values.
//
// Read [Outcome] first: it has the verdict, the state that the workloads reached, and the violations.
package result

import (
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// Verdict says how a case ended.
type Verdict string

// The verdicts.
const (
	// Pass means that what happened is what was expected.
	Pass Verdict = "pass"
	// Fail means that something else happened.
	Fail Verdict = "fail"
	// Error means that the case could not be tested.
	Error Verdict = "error"
	// Skip means that no available cluster could prove the case.
	Skip Verdict = "skip"
)

// State says how far a workload got. It is empty where nothing was observed.
type State string

// The states.
const (
	Ready    State = "ready"
	Admitted State = "admitted"
	// Blocked is stopped by violations.
	Blocked State = "blocked"
	// Stuck is stopped by another cause.
	Stuck State = "stuck"
)

// Path says how the pods of a case got to admission.
type Path string

// The paths.
const (
	// Controllers means that the workloads were created, and the real controllers made their pods.
	Controllers Path = "controllers"
	// DryRuns means that gauntlet built each pod as its controller would, and sent it as a dry run under that controller's account.
	DryRuns Path = "dry-runs"
)

// Result is the outcome of one case.
type Result struct {
	ID         string `json:"id"`
	Scenario   string `json:"scenario"`
	Case       string `json:"case"`
	Provider   string `json:"provider"`
	Kubernetes string `json:"kubernetes"`
	// RKE2 is the release that ran or, if Modelled says so, the one whose checks were imitated.
	RKE2     string   `json:"rke2,omitempty"`
	Profiles []string `json:"profiles"`
	// SELinuxPolicy is set if the node had a real host's policy.
	SELinuxPolicy *SELinuxPolicy `json:"selinuxPolicy,omitempty"`

	Components []Component `json:"components,omitempty"`
	Outcome
	// Gaps keep the case from passing. Accepted are the gaps that the user accepted by name.
	Gaps     []Gap `json:"gaps"`
	Accepted []Gap `json:"accepted"`
	// PassesButForGaps is set for an error that accepting the gaps would turn into a pass.
	PassesButForGaps bool `json:"passesButForGaps,omitempty"`
	// Inert is set if this part of the input to gauntlet check has no pod to judge. It passes, but a run with only inert cases does not.
	Inert bool `json:"inert,omitempty"`
	// OverLimit is set for an error from input that exceeded a limit only when it was rendered against the cluster.
	OverLimit bool `json:"overLimit,omitempty"`
	// BadPolicy is set for an error from a policy that does not compile.
	BadPolicy bool      `json:"badPolicy,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Seconds   float64   `json:"seconds"`
	Attempts  int       `json:"attempts"`
	// Flaky is set if the case passed after an attempt in Earlier did not.
	Flaky        bool          `json:"flaky,omitempty"`
	Earlier      []Attempt     `json:"earlier,omitempty"`
	KnownFailure *KnownFailure `json:"knownFailure,omitempty"`
	Timeline     []Moment      `json:"timeline,omitempty"`
	ImageDigests []ImageDigest `json:"imageDigests,omitempty"`
	// Input is the checksum of a matrix's cell, with all that it deploys.
	Input string `json:"input,omitempty"`
	// Product is set for a matrix's cell.
	Product *Product `json:"product,omitempty"`

	// JudgedBy is empty for a case that did not run.
	JudgedBy Path `json:"judgedBy,omitempty"`
	// Modelled lists what was imitated rather than run.
	Modelled []string     `json:"modelled"`
	Controls []Control    `json:"controls"`
	CIS      []CISControl `json:"cis,omitempty"`
	Images   []Image      `json:"images,omitempty"`
	Steps    []Step       `json:"steps"`
	// Level is set by impact, where a result is about one namespace: the strictest level of Pod Security that all its pods meet.
	Level admission.Level `json:"level,omitempty"`
	// Locations, Causes and Fix are set by check and repro.
	Causes    []Cause    `json:"causes,omitempty"`
	Locations []Location `json:"locations,omitempty"`
	Fix       *Fix       `json:"fix,omitempty"`
	// Artifacts is the case's folder, relative to the one that holds results.json.
	Artifacts string `json:"artifacts,omitempty"`
	// Rerun is the command that runs this case again, as an argument list.
	Rerun []string `json:"rerun,omitempty"`
}

// Control is one proof that the hardening is on.
type Control struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Message is what the cluster answered.
	Message string `json:"message,omitempty"`
}

// Compliance says whether a cluster meets a control of a benchmark.
type Compliance string

// The kinds of compliance.
const (
	Met           Compliance = "pass"
	Unmet         Compliance = "fail"
	NotApplicable Compliance = "not-applicable"
)

// CISControl is one control of the CIS benchmark, as read back from the running cluster.
// An id means nothing without its benchmark, since ids move between benchmarks.
type CISControl struct {
	Benchmark string     `json:"benchmark"`
	ID        string     `json:"id"`
	Title     string     `json:"title"`
	Status    Compliance `json:"status"`
	// Detail says what was found and, if the profile leaves the control unmet on purpose, why.
	Detail string `json:"detail,omitempty"`
}

// Image is a container image that was not pulled from its registry.
type Image struct {
	Reference string `json:"reference"`
	// Source is the archive that it was loaded from, "stand-in" or "toolbox".
	Source string `json:"source"`
	// PullPolicyChanged lists the containers, as namespace/Kind/name/container, whose policy was Always.
	PullPolicyChanged []string `json:"pullPolicyChanged,omitempty"`
}

// Ended returns a copy of the result with another verdict and reason.
func (r Result) Ended(verdict Verdict, reason string) Result {
	r.Verdict = verdict
	r.Reason = reason
	return r
}

// HasBadInput reports whether the case is an error because of input that only a cluster could show to be wrong.
func (r Result) HasBadInput() bool {
	return r.OverLimit || r.BadPolicy
}

// WasTested reports whether the verdict rests on an observation.
func (r Result) WasTested() bool {
	return r.Verdict == Pass || r.Verdict == Fail
}

// Gap is a file or an object in the input that may make or refuse a pod, and that nothing judged. A case with a gap does not pass.
type Gap struct {
	// Object is an object's ID, or the path of a file or a folder.
	Object string `json:"object"`
	// Kind is the object's kind with its group, such as "Rollout.argoproj.io". It is empty for a file.
	Kind string `json:"kind,omitempty"`
	// File is the manifest, chart or kustomization that has it.
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
	// Accept is the name to give to --accept-unchecked.
	Accept string `json:"accept"`
}

// FileGap returns the gap for a whole file or folder.
func FileGap(path, reason string) Gap {
	return Gap{Object: path, File: path, Reason: reason, Accept: path}
}

// Moment is something that happened during a case.
type Moment struct {
	// Seconds count from the case's start. For a Kubernetes event they are a whole number.
	Seconds float64 `json:"seconds"`
	Text    string  `json:"text"`
}

// ImageDigest is an image as a node ran it.
type ImageDigest struct {
	Reference string `json:"reference"`
	Digest    string `json:"digest"`
}

// Component is a product that gauntlet knows by name, or a chart from a repository, at the version that a case starts with.
type Component struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Location is where a workload, or one of its containers, is written.
type Location struct {
	Workload  string `json:"workload"`
	Container string `json:"container,omitempty"`
	File      string `json:"file"`
	Line      int    `json:"line"`
}

// Cause is one field that a violation is about. If the rule names no field, as a policy's does not, it has the Message instead.
type Cause struct {
	// Rule is source/rule.
	Rule     string `json:"rule"`
	Workload string `json:"workload"`
	// Containers has the one that Field is in or, if IsOfPod is set, those that take the field from their pod.
	Containers []string `json:"containers,omitempty"`
	IsOfPod    bool     `json:"ofPod,omitempty"`
	Field      string   `json:"field,omitempty"`
	Is         string   `json:"is,omitempty"`
	MustBe     string   `json:"mustBe,omitempty"`
	Message    string   `json:"message,omitempty"`
	File       string   `json:"file"`
	Line       int      `json:"line"`
	// Value is the key of a chart's values that sets the field, if one was found.
	Value string `json:"value,omitempty"`
}

// Locate returns where the first container of a violation is written, or else its workload.
func (r Result) Locate(one violation.Violation) (found Location) {
	for _, location := range r.Locations {
		switch {
		case location.Workload != one.Workload:
		case slices.Contains(one.Containers, location.Container):
			return location
		case location.Container == "":
			found = location
		}
	}
	return found
}

// SELinuxPolicy names a real host's policy. Checksum is the SHA-256 of its modules, with their booleans as set.
type SELinuxPolicy struct {
	Name     string `json:"name"`
	Checksum string `json:"checksum"`
}
