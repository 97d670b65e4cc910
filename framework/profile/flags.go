package profile

import (
	"maps"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// Flags are a component's command-line flags, by name without dashes.
type Flags map[string]string

// APIServerFlags returns the flags that the profile needs, other than those that name files.
func (p Profile) APIServerFlags(kubernetes release.Version) Flags {
	flags := Flags{"enable-admission-plugins": "NodeRestriction"}
	if p.PSP != nil {
		flags["enable-admission-plugins"] += ",PodSecurityPolicy"
	}
	if p.PodSecurity != nil && !kubernetes.AtLeast(1, 23, 0) {
		flags["feature-gates"] = "PodSecurity=true"
	}
	// As in RKE2, the user's flag takes the place of the default.
	maps.Copy(flags, p.RKE2.admissionArguments())
	return flags
}

// Arguments returns the flags for a command line, in order of name.
func (f Flags) Arguments() []string {
	var arguments []string
	for _, name := range slices.Sorted(maps.Keys(f)) {
		arguments = append(arguments, "--"+name+"="+f[name])
	}
	return arguments
}
