// Package violation turns the refusals of hardened clusters into values that can be compared.
package violation

import (
	"cmp"
	"slices"
	"strings"
)

// Violation is one rule that one workload breaks.
// As an API warning that is not about a policy, it has a message and neither source nor rule.
type Violation struct {
	Source Source `json:"source,omitempty"`
	Rule   string `json:"rule,omitempty"`
	// Workload is namespace/Kind/name of the top owner.
	Workload string `json:"workload,omitempty"`
	// Containers is sorted, and empty where the message names none.
	Containers []string `json:"containers,omitempty"`
	// Message is the component's own text.
	Message string `json:"message,omitempty"`
}

// Unknown is the rule of a refusal whose reason no parser knows.
const Unknown = "unknown"

// Name is "source/rule".
func (v Violation) Name() string {
	return string(v.Source) + "/" + v.Rule
}

// String describes the violation on one line, without its message unless nothing else identifies it.
func (v Violation) String() string {
	var parts []string
	if v.Source != "" {
		parts = append(parts, v.Name())
	}
	if v.identifiedByMessage() {
		parts = append(parts, `"`+v.Message+`"`)
	}
	if v.Workload != "" {
		parts = append(parts, "on "+v.Workload)
	}
	if len(v.Containers) > 0 {
		parts = append(parts, "["+strings.Join(v.Containers, ", ")+"]")
	}
	return strings.Join(parts, " ")
}

func (v Violation) identifiedByMessage() bool {
	return v.Rule == Unknown || v.Rule == ""
}

// Set sorts violations and counts repeats once. The result is never nil.
func Set(violations []Violation) []Violation {
	sorted := append([]Violation{}, violations...)
	slices.SortStableFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b Violation) bool { return compare(a, b) == 0 })
}

func compare(a, b Violation) int {
	order := cmp.Or(
		cmp.Compare(a.Workload, b.Workload),
		cmp.Compare(a.Source, b.Source),
		cmp.Compare(a.Rule, b.Rule),
		slices.Compare(a.Containers, b.Containers),
	)
	if order == 0 && a.identifiedByMessage() {
		return cmp.Compare(a.Message, b.Message)
	}
	return order
}

// On returns copies of the violations, tied to a workload.
func On(workload string, violations []Violation) []Violation {
	tied := slices.Clone(violations)
	for i := range tied {
		tied[i].Workload = workload
	}
	return tied
}
