// Package result holds what a run found, in the form of results.json.
package result

import (
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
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
	// Skip means that nothing at hand could prove the case.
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

	Components []Component `json:"components,omitempty"`
	Outcome
	// Gaps keep the case from passing. Accepted are those that the user has let stand, by name.
	Gaps     []Gap `json:"gaps"`
	Accepted []Gap `json:"accepted"`
	// Inert is set for a part of check's input that has no pod to judge. It passes, but no run passes on such cases alone.
	Inert bool `json:"inert,omitempty"`
	// OverLimit is set for an error that came of input which went over a limit only once it had a cluster to ask.
	OverLimit bool      `json:"overLimit,omitempty"`
	Started   time.Time `json:"started,omitzero"`
	Seconds   float64   `json:"seconds"`
	Attempts  int       `json:"attempts"`
	// Flaky is set for a pass that came after one of Earlier.
	Flaky        bool          `json:"flaky,omitempty"`
	Earlier      []Attempt     `json:"earlier,omitempty"`
	KnownFailure *KnownFailure `json:"knownFailure,omitempty"`
	Timeline     []Moment      `json:"timeline,omitempty"`
	ImageDigests []ImageDigest `json:"imageDigests,omitempty"`
	// Input is the checksum of a matrix's cell, with all that it deploys.
	Input string `json:"input,omitempty"`

	// Modelled lists what was imitated rather than run.
	Modelled []string     `json:"modelled"`
	Controls []Control    `json:"controls"`
	CIS      []CISControl `json:"cis,omitempty"`
	Images   []Image      `json:"images,omitempty"`
	Steps    []Step       `json:"steps"`
	// Locations and Fix are set by check and repro.
	Locations []Location `json:"locations,omitempty"`
	Fix       *Fix       `json:"fix,omitempty"`
	// Artifacts is the case's folder, relative to the one that holds results.json.
	Artifacts string `json:"artifacts,omitempty"`
	// Rerun is the command that runs this case again, as an argument list.
	Rerun []string `json:"rerun,omitempty"`
}

// Outcome is an observation and its judgement.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	Observation
	Difference
}

// Observation is what the cluster did.
type Observation struct {
	State State `json:"state"`
	// Reason says why a workload is stuck and, once judged, why the verdict is not a pass.
	Reason     string                `json:"reason"`
	Violations []violation.Violation `json:"violations"`
	Warnings   []violation.Violation `json:"warnings"`
	// Exempted is what the profile would have refused, but for an exemption or a namespace's label.
	Exempted   []violation.Violation `json:"exempted"`
	Workloads  []Workload            `json:"workloads"`
	NotChecked []NotChecked          `json:"notChecked"`
}

// Difference is how an observation departs from its expectation.
type Difference struct {
	Missing            []violation.Violation `json:"missing"`
	Unexpected         []violation.Violation `json:"unexpected"`
	MissingWarnings    []violation.Violation `json:"missingWarnings,omitempty"`
	UnexpectedWarnings []violation.Violation `json:"unexpectedWarnings,omitempty"`
}

// Step is the outcome of one step of a case.
type Step struct {
	Action string `json:"action"`
	Outcome
}

// Workload is one workload's own state.
type Workload struct {
	Workload string `json:"workload"`
	State    State  `json:"state"`
	Reason   string `json:"reason,omitempty"`
	// NearestSCC is set by check for a workload that the SCCs refuse. Its violations are the faults that this one finds.
	NearestSCC string `json:"nearestSCC,omitempty"`
	// NotReached are the layers of the cluster that its pods did not get to, and that may refuse them next.
	NotReached []violation.Source `json:"notReached,omitempty"`
}

// NotChecked is an object whose effect the cluster could not show.
type NotChecked struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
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
	// Detail is what was found and, for a control that the profile leaves unmet, why it does.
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

// Ended returns the result with a verdict that rests on no observation: an error or a skip.
func (r Result) Ended(verdict Verdict, reason string) Result {
	r.Verdict = verdict
	r.Reason = reason
	return r
}

// WasTested reports whether the verdict rests on an observation.
func (r Result) WasTested() bool {
	return r.Verdict == Pass || r.Verdict == Fail
}
