package cis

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
