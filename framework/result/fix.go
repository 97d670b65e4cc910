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
	// Values is set for a chart. It is another way than Changes, and is tried apart from them.
	Values *FixValues `json:"values,omitempty"`
	// NoDiff says why changes to manifests that have worked could not be written as a diff.
	NoDiff string `json:"noDiff,omitempty"`
	// Apply is the command that applies the diff.
	Apply []string `json:"apply,omitempty"`
	// Files are the files to which the changes were written.
	Files []string `json:"files,omitempty"`
}

// FixValues are the fewest values that get a chart's refused workloads through, as far as values can.
type FixValues struct {
	Values []Value `json:"values"`
	// Fixed are the workloads that were seen to reach State with the values.
	Fixed   []string  `json:"fixed"`
	State   State     `json:"state,omitempty"`
	Unfixed []Unfixed `json:"unfixed,omitempty"`
	// MayNotBeFewest is why a try without one of the values could not be judged. That value may not be needed.
	MayNotBeFewest string `json:"mayNotBeFewest,omitempty"`
}

// Value is one of a chart's values. It is null where the chart's default has to go.
type Value struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// Unfixed is a workload that no value helps.
type Unfixed struct {
	Workload string `json:"workload"`
	Reason   string `json:"reason"`
}

// ChangeKind is a way to get a workload admitted.
type ChangeKind string

// The kinds of change, starting with the one that weakens the hardening least.
const (
	SecurityContext ChangeKind = "securityContext"
	NetworkPolicy   ChangeKind = "networkPolicy"
	NodeSetting     ChangeKind = "node"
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
