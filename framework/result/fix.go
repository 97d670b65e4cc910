package result

import (
	"encoding/json"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Fix is a set of changes that gauntlet proposes, and what happened when it tried them on the cluster.
type Fix struct {
	Changes []Change `json:"changes"`
	// Verdict is Pass only if the changed workloads reached State, which is Admitted on a control plane and Ready on a node.
	Verdict Verdict `json:"verdict"`
	State   State   `json:"state"`
	Reason  string  `json:"reason,omitempty"`
	// Violations are those that remain.
	Violations []violation.Violation `json:"violations,omitempty"`
	Modelled   []string              `json:"modelled,omitempty"`
	// Files are the files to which the changes were written.
	Files []string `json:"files,omitempty"`
}

// ChangeKind is a way to get a workload admitted.
type ChangeKind string

// The kinds of change, starting with the one that weakens the hardening least.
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
	// Frees are the other workloads that the label or exemption would also admit.
	Frees []string `json:"frees,omitempty"`
	// Patch is a strategic merge patch for Object, and Objects are to be added. An exemption has neither.
	Patch   json.RawMessage   `json:"patch,omitempty"`
	Objects []json.RawMessage `json:"objects,omitempty"`
}
