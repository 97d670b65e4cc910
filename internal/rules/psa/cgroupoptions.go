package psa

// cgroupOptions is new in 1.38. The Go types that gauntlet is built with lack the field, so the rule can be neither provoked nor remedied.
func cgroupOptions() Rule {
	return Rule{
		ID:           "cgroupOptions",
		IsRestricted: true,
		Reasons:      []string{"cgroupOptions"},
		Phrases:      []string{"securityContext.cgroupOptions.mountMode to "},
		Meaning:      "allows no container to mount its cgroup as writable",
	}
}
