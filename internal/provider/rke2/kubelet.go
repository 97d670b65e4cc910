package rke2

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

const kubeletArgumentKey = "kubelet-arg"

// plainCgroups hides from RKE2 that systemd runs it. It then takes the cgroupfs driver, as it does in its own tests in containers.
const plainCgroups = "[Service]\nUnsetEnvironment=INVOCATION_ID\n"

// withContainerArguments adds the flags that a kubelet needs in a container, but for those that the user has set.
func withContainerArguments(own []string, kubernetes release.Version) []string {
	needed := slices.DeleteFunc(engine.KubeletArguments(kubernetes), func(argument string) bool {
		return slices.ContainsFunc(own, func(other string) bool { return flagOf(other) == flagOf(argument) })
	})
	return slices.Concat(own, needed)
}

func flagOf(argument string) string {
	name, _, _ := strings.Cut(argument, "=")
	return strings.Trim(name, "-+")
}
