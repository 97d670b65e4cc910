// Package violation describes why a hardened cluster refused a workload, as values that can be compared.
//
// A test lists the violations that it expects, and finds the observed ones in its result:
//
//	violation.Violation{Source: violation.PSA, Rule: "runAsNonRoot"}
package violation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// Violation is one rule that one workload breaks. It also holds an API warning: one that is not about a policy has only a message.
type Violation struct {
	Source Source `json:"source,omitempty"`
	Rule   string `json:"rule,omitempty"`
	// Workload is namespace/Kind/name of the top owner.
	Workload string `json:"workload,omitempty"`
	// Containers is sorted, and empty where the message names none.
	Containers []string `json:"containers,omitempty"`
	// Message is the text of the component that refused.
	Message string `json:"message,omitempty"`
	// Enforced is set for a denial by SELinux, and is false if a permissive kernel only logged it.
	Enforced *bool `json:"enforced,omitempty"`
	// Diagnosis is set for a silent denial that was observed on a cluster.
	Diagnosis *Diagnosis `json:"diagnosis,omitempty"`
}

// Unknown is the rule of a refusal whose message gauntlet cannot parse.
const Unknown = "unknown"

// Name is "source/rule".
func (v Violation) Name() string {
	return string(v.Source) + "/" + v.Rule
}

// String describes the violation on one line. It includes the message only if the rule is unknown or empty.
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

// Set returns the violations sorted and without repeats. Of two repeats it keeps the enforced one. The result is never nil.
func Set(violations []Violation) []Violation {
	all := slices.DeleteFunc(append([]Violation{}, violations...), Violation.IsOnlyLogged)
	logged := slices.DeleteFunc(slices.Clone(violations), func(v Violation) bool { return !v.IsOnlyLogged() })
	all = append(all, logged...)
	slices.SortStableFunc(all, compare)
	return slices.CompactFunc(all, func(a, b Violation) bool { return compare(a, b) == 0 })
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

// On returns copies of the violations with Workload set.
func On(workload string, violations []Violation) []Violation {
	tied := slices.Clone(violations)
	for i := range tied {
		tied[i].Workload = workload
	}
	return tied
}

// JoinContainers merges the violations of each rule into one that lists all their containers, as Pod Security Admission does.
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
		if containers := sorted.Set(other.Containers, one.Containers); len(containers) > len(other.Containers) {
			other.Containers = containers
			other.Message += "\n" + one.Message
		}
	}
	return joined
}

// Source is the component that refused.
type Source string

// The sources.
const (
	PSA        Source = "psa"
	PSP        Source = "psp"
	SCC        Source = "scc"
	SELinux    Source = "selinux"
	CIS        Source = "cis"
	Kubelet    Source = "kubelet"
	Runtime    Source = "runtime"
	Gatekeeper Source = "gatekeeper"
	Kyverno    Source = "kyverno"
	VAP        Source = "vap"
	// Webhook is any admission webhook other than Gatekeeper's and Kyverno's.
	Webhook Source = "webhook"
	// Network is a NetworkPolicy that drops a connection.
	Network  Source = "network"
	AppArmor Source = "apparmor"
)

// Diagnosis explains a silent denial: a permission error under SELinux with no audit record. gauntlet finds it by running the pod again.
type Diagnosis struct {
	Cause Cause `json:"cause"`
	// Path is what the program could not reach.
	Path string `json:"path,omitempty"`
	// Denials are the denials that the policy's dontaudit rules had hidden.
	Denials []Violation `json:"denials,omitempty"`
	Detail  string      `json:"detail,omitempty"`
}

// Cause is the reason for a silent denial.
type Cause string

// The causes.
const (
	HiddenDenial Cause = "selinux"
	FileModes    Cause = "file-modes"
	UnknownCause Cause = "unknown"
)
