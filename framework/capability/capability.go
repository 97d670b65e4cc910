// Package capability names what a cluster can do. Providers declare capabilities, and cases need them.
package capability

import "slices"

// Capability is something that a cluster can do or has. Its text completes the sentence "this case needs ...".
type Capability string

// The capabilities.
const (
	Admission      Capability = "a real API server"
	Node           Capability = "a node that runs pods"
	SeveralNodes   Capability = "several nodes"
	SELinux        Capability = "a kernel that enforces SELinux"
	SCC            Capability = "OpenShift's SCC admission"
	RKE2           Capability = "RKE2 itself"
	UserCluster    Capability = "a cluster of your own"
	PolicyEngine   Capability = "a policy engine beside the API server"
	MutatingPolicy Capability = "a way to wait for a MutatingAdmissionPolicy"
)

// Set is a list of capabilities.
type Set []Capability

// Has reports whether the set holds the capability.
func (s Set) Has(capability Capability) bool {
	return slices.Contains(s, capability)
}

// Lacks returns the needs that the set does not meet, each once.
func (s Set) Lacks(needs Set) Set {
	var lacking Set
	for _, need := range needs {
		if !s.Has(need) && !lacking.Has(need) {
			lacking = append(lacking, need)
		}
	}
	return lacking
}
