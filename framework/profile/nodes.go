package profile

// Nodes is how the nodes of a cluster are set up. The zero value is one node with nothing changed.
type Nodes struct {
	// Workers is the number of nodes besides the control plane's.
	Workers int `json:"workers,omitempty"`
	// Sysctls are what the nodes see in the place of HostSysctls, by dotted name.
	Sysctls map[string]string `json:"sysctls,omitempty"`
}

// HostSysctls are the settings of the whole kernel that a kubelet checks, or else overwrites, with the values that it
// wants. A node sees these values unless a scenario chooses others, and never the host's.
func HostSysctls() map[string]string {
	return map[string]string{
		"kernel.keys.root_maxbytes": "25000000",
		"kernel.keys.root_maxkeys":  "1000000",
		"kernel.panic":              "10",
		"kernel.panic_on_oops":      "1",
		"vm.overcommit_memory":      "1",
		"vm.panic_on_oom":           "0",
	}
}

// HardensNodes reports whether the profile applies the CIS benchmark, on a cluster that has nodes.
func (p Profile) HardensNodes() bool {
	return p.Has(CIS) || p.Has(RKE2CIS)
}
