// Package verdict decides whether a case passed, by comparing what a cluster did with what was expected. It needs no cluster.
//
// A test writes an [Expectation] for each step, and the runner calls the functions here:
//
//	verdict.Expectation{State: result.Ready}
package verdict

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// Expectation is what a step must observe. In its violations and warnings, an empty workload, container list or message matches any.
type Expectation struct {
	// State is Blocked when empty.
	State      result.State          `json:"state,omitempty"`
	Violations []violation.Violation `json:"violations"`
	// Workloads must all be observed. Use it to wait for one that an operator creates.
	Workloads []string `json:"workloads,omitempty"`
	// Warnings are not checked when nil. An empty list means that there must be none.
	Warnings []violation.Violation `json:"warnings"`
	// StableFor is how long pods must stay up to count as ready. If set, it overrides the run's setting.
	StableFor time.Duration `json:"stableFor,omitempty"`
}

// WantedState returns State, or Blocked if that is empty.
func (e Expectation) WantedState() result.State {
	return cmp.Or(e.State, result.Blocked)
}

// NeedsRunningPods reports whether the expectation is about more than admission.
func (e Expectation) NeedsRunningPods() bool {
	return e.State == result.Ready || slices.ContainsFunc(e.Violations, func(entry violation.Violation) bool {
		return slices.Contains([]violation.Source{violation.Kubelet, violation.Runtime, violation.SELinux, violation.Network, violation.AppArmor}, entry.Source)
	})
}

// covers reports whether an entry accounts for an observation. All rules in one Pod Security warning share its message, so a text-only
// entry covers them only if it quotes the warning's opening words, "would violate".
func covers(entry, observed violation.Violation) bool {
	if entry.Source == "" && observed.Source == violation.PSA && !strings.Contains(entry.Message, "would violate") {
		return false
	}
	return meets(entry, observed)
}

// meets reports whether an observed violation or warning is one that an entry of an expectation describes.
func meets(entry, observed violation.Violation) bool {
	textOnly := entry.Source == "" && entry.Rule == ""
	switch {
	case (textOnly || entry.Rule == violation.Unknown) && entry.Message == "":
		return false
	case !textOnly && (entry.Source != observed.Source || entry.Rule != observed.Rule):
		return false
	case entry.Workload != "" && entry.Workload != observed.Workload:
		return false
	case entry.Containers != nil && !slices.Equal(sorted.Set(entry.Containers), sorted.Set(observed.Containers)):
		return false
	case entry.Enforced != nil && (observed.Enforced == nil || *entry.Enforced != *observed.Enforced):
		return false
	case entry.Diagnosis != nil && (observed.Diagnosis == nil || entry.Diagnosis.Cause != observed.Diagnosis.Cause):
		return false
	default:
		return strings.Contains(observed.Message, entry.Message)
	}
}

// compare returns the entries that nothing met, and the observations that no entry covers.
func compare(entries, observed []violation.Violation) (missing, unexpected []violation.Violation) {
	for _, entry := range entries {
		if !slices.ContainsFunc(observed, func(o violation.Violation) bool { return meets(entry, o) }) {
			missing = append(missing, entry)
		}
	}
	for _, o := range observed {
		if !slices.ContainsFunc(entries, func(entry violation.Violation) bool { return covers(entry, o) }) {
			unexpected = append(unexpected, o)
		}
	}
	return missing, unexpected
}
