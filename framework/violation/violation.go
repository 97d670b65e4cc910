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
	// Enforced is set for a denial by SELinux, and is false if a permissive kernel only logged it.
	Enforced *bool `json:"enforced,omitempty"`
	// Diagnosis is set for a silent denial on a cluster.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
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
	if v.IsOnlyLogged() {
		parts = append(parts, "(not enforced)")
	}
	if v.Diagnosis != nil {
		parts = append(parts, "(diagnosis: "+string(v.Diagnosis.Cause)+")")
	}
	return strings.Join(parts, " ")
}

// IsOnlyLogged reports whether this is a denial that a permissive kernel let through.
func (v Violation) IsOnlyLogged() bool {
	return v.Enforced != nil && !*v.Enforced
}

func (v Violation) identifiedByMessage() bool {
	return v.Rule == Unknown || v.Rule == ""
}

// Set sorts violations and counts repeats once, as enforced if any was. The result is never nil.
func Set(violations []Violation) []Violation {
	sorted := slices.DeleteFunc(append([]Violation{}, violations...), Violation.IsOnlyLogged)
	sorted = append(sorted, slices.DeleteFunc(slices.Clone(violations), func(v Violation) bool { return !v.IsOnlyLogged() })...)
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

// JoinContainers makes one violation of each rule, with all the containers that break it, as Pod Security reports.
func JoinContainers(found []Violation) []Violation {
	var joined []Violation
	for _, one := range found {
		index := slices.IndexFunc(joined, func(other Violation) bool {
			return other.Name() == one.Name() && (!one.identifiedByMessage() || other.Message == one.Message)
		})
		if index < 0 {
			joined = append(joined, one)
			continue
		}
		other := &joined[index]
		if containers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(other.Containers, one.Containers)))); len(containers) > len(other.Containers) {
			other.Containers = containers
			other.Message = other.Message + "\n" + one.Message
		}
	}
	return joined
}
