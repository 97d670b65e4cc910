package result

import (
	"encoding/json"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Fix is a proposal, and what the cluster did with it.
type Fix struct {
	Changes []Change `json:"changes"`
	// Verdict is Pass only if the changed workloads got to State: Admitted on a control plane, and Ready on a node.
	Verdict Verdict `json:"verdict"`
	State   State   `json:"state"`
	Reason  string  `json:"reason,omitempty"`
	// Violations are those that remain.
	Violations []violation.Violation `json:"violations,omitempty"`
	Modelled   []string              `json:"modelled,omitempty"`
	// Files hold the changes.
	Files []string `json:"files,omitempty"`
}

// ChangeKind is a way to get a workload admitted.
type ChangeKind string

// The kinds, from the one that gives away least.
const (
	SecurityContext ChangeKind = "securityContext"
	NamespaceLabel  ChangeKind = "namespaceLabel"
	Grant           ChangeKind = "grant"
	Exemption       ChangeKind = "exemption"
)

// Change is one part of a fix.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Object is the workload, or the namespace, as a scenario would name it.
	Object    string `json:"object"`
	Summary   string `json:"summary"`
	GivesAway string `json:"givesAway"`
	// Frees are the other workloads that a label or an exemption reaches.
	Frees []string `json:"frees,omitempty"`
	// Patch is a strategic merge patch for Object, and Objects are to be added. An exemption has neither.
	Patch   json.RawMessage   `json:"patch,omitempty"`
	Objects []json.RawMessage `json:"objects,omitempty"`
}

// Location is where a workload, or one of its containers, is written.
type Location struct {
	Workload  string `json:"workload"`
	Container string `json:"container,omitempty"`
	File      string `json:"file"`
	Line      int    `json:"line"`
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
