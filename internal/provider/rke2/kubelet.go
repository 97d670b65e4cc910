package rke2

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

const kubeletArgumentKey = "kubelet-arg"

// plainCgroups hides from RKE2 that systemd runs it. It then takes the cgroupfs driver, as it does in its own tests in containers.
const plainCgroups = "[Service]\nUnsetEnvironment=INVOCATION_ID\n"

// withContainerArguments adds the flags that a kubelet needs in a container, but for those that the user has set.
func withContainerArguments(own []string, kubernetes release.Version) []string {
	// The disk that it sees is the engine's, so it would evict pods and delete images over other programs' files.
	needed := []string{"eviction-hard=nodefs.available<0%,imagefs.available<0%", "image-gc-high-threshold=100"}
	if kubernetes.AtLeast(1, 35, 0) {
		needed = append(needed, "fail-cgroupv1=false")
	}
	needed = slices.DeleteFunc(needed, func(argument string) bool {
		return slices.ContainsFunc(own, func(other string) bool { return flagOf(other) == flagOf(argument) })
	})
	return slices.Concat(own, needed)
}

func flagOf(argument string) string {
	name, _, _ := strings.Cut(argument, "=")
	return strings.Trim(name, "-+")
}
