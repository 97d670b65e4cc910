package scc

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// InOrder returns SCCs as they are tried: by priority, then the one that allows least, then by name.
func InOrder(all []Constraints, openShift release.Version) []Constraints {
	priority := func(c Constraints) int32 { return *cmp.Or(c.Priority, new(int32)) }
	return slices.SortedFunc(slices.Values(all), func(a, b Constraints) int {
		return cmp.Or(cmp.Compare(priority(b), priority(a)), cmp.Compare(a.laxity(openShift), b.laxity(openShift)), cmp.Compare(a.Name, b.Name))
	})
}

// laxity is OpenShift's score of how much an SCC allows.
func (c Constraints) laxity(openShift release.Version) int {
	// Up to 4.8, two lax strategies together could outweigh a volume.
	unit := 50_000
	privileged := 1_000_000
	if openShift.AtLeast(4, 9, 0) {
		unit = 100_000
		privileged = 1_600_000
	}
	strategies := map[Strategy]int{MustRunAs: 10_000, MustRunAsRange: 20_000, MustRunAsNonRoot: 30_000, RunAsAny: 40_000}
	score := strategies[c.RunAsUser.Type] + strategies[c.SELinuxContext.Type] + c.capabilityLaxity()
	for points, allowed := range map[int]bool{
		privileged: c.AllowPrivilegedContainer, 8 * unit: c.AllowHostPorts, 4 * unit: c.AllowHostNetwork,
		2 * unit: c.AllowHostDirVolumePlugin, unit: !c.AllowHostDirVolumePlugin && c.allowsStorage(),
	} {
		if allowed {
			score += points
		}
	}
	return score
}

func (c Constraints) allowsStorage() bool {
	trivial := []string{"configMap", "downwardAPI", "emptyDir", "none", "projected", "secret", hostPathVolume}
	return c.Volumes == nil || slices.ContainsFunc(c.Volumes, func(kind string) bool { return !slices.Contains(trivial, kind) })
}

func (c Constraints) capabilityLaxity() int {
	isAll := func(capability corev1.Capability) bool { return strings.EqualFold(string(capability), "ALL") }
	allowed := 10 * len(c.AllowedCapabilities)
	dropped := 50 * len(c.RequiredDropCapabilities)
	if slices.Contains(c.AllowedCapabilities, anything) || slices.ContainsFunc(c.AllowedCapabilities, isAll) {
		allowed = 4000
	}
	if slices.ContainsFunc(c.RequiredDropCapabilities, isAll) {
		dropped = 3000
	}
	return min(max(5000+300*len(c.DefaultAddCapabilities)+allowed-dropped, 0), 9999)
}
