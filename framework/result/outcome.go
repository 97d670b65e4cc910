package result

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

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
	// Exempted are the violations that an exemption or a namespace's label let through.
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
	// Name is the one that the scenario gives the step, if any.
	Name   string `json:"name,omitempty"`
	Action string `json:"action"`
	Outcome
}

// Workload is one workload's own state.
type Workload struct {
	Workload string `json:"workload"`
	State    State  `json:"state"`
	Reason   string `json:"reason,omitempty"`
	// NearestSCC is set by gauntlet check for a workload that every SCC refuses. The workload's violations are those of this SCC.
	NearestSCC string `json:"nearestSCC,omitempty"`
	// Needs is set by impact for a workload that is refused.
	Needs Need `json:"needs,omitempty"`
	// NotReached are the later checks that the workload's pods never got to, and that may refuse them too.
	NotReached []violation.Source `json:"notReached,omitempty"`
}

// Need says what it takes to get a refused workload admitted.
type Need string

// The needs.
const (
	// NeedsSecurityContext means that its pods were admitted with changed security contexts.
	NeedsSecurityContext Need = "security-context"
	// NeedsNode means that it is refused for using its node's network, processes, ports or files, or for being privileged.
	NeedsNode Need = "node"
	// NeedsOtherChange is for any other cause, such as a policy on images.
	NeedsOtherChange Need = "other-change"
)

// NotChecked is an object whose effect the cluster could not show.
type NotChecked struct {
	Object string `json:"object"`
	Reason string `json:"reason"`
}

// Summarize returns a case's outcome from the steps that ran, of which only the last can have failed. The state is the last one observed.
// The violations and warnings are those of all steps.
func Summarize(steps []Step) Outcome {
	last := steps[len(steps)-1]
	summary := Outcome{Verdict: last.Verdict, Difference: last.Difference, Observation: Observation{Reason: last.Reason}}
	if last.Verdict != Pass && (len(steps) > 1 || last.Name != "") {
		summary.Reason = fmt.Sprintf("step %d (%s): %s", len(steps), cmp.Or(last.Name, last.Action), last.Reason)
	}
	for _, step := range steps {
		if step.State != "" {
			summary.State = step.State
			summary.Workloads = step.Workloads
			summary.Exempted = step.Exempted
			summary.NotChecked = step.NotChecked
		} else if len(step.Exempted) > 0 {
			summary.Exempted = violation.Set(slices.Concat(summary.Exempted, step.Exempted))
		}
		summary.Violations = violation.Set(slices.Concat(summary.Violations, step.Violations))
		summary.Warnings = violation.Set(slices.Concat(summary.Warnings, step.Warnings))
	}
	return summary
}

// ExemptWorkloads returns the workloads that were admitted only by an exemption, a label or a grant.
func (o Observation) ExemptWorkloads() []string {
	var workloads []string
	for _, one := range o.Exempted {
		workloads = append(workloads, one.Workload)
	}
	return sorted.Set(workloads)
}
