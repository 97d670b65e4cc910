package rke2config

import "github.com/gauntlet-e2e/gauntlet/framework/release"

// ProfileNames lists the values of the key profile that a release starts with, the recommended one first.
func ProfileNames(kubernetes release.Version) []string {
	switch {
	case !kubernetes.AtLeast(1, 25, 0):
		return []string{"cis-1.6", "cis-1.5"}
	case !kubernetes.Reached(release.V(1, 25, 15), release.V(1, 26, 10), release.V(1, 27, 7), release.V(1, 28, 2)):
		return []string{"cis-1.23"}
	case !kubernetes.AtLeast(1, 30, 0):
		return []string{"cis", "cis-1.23"}
	case !kubernetes.Reached(release.V(1, 30, 14), release.V(1, 31, 10), release.V(1, 32, 6), release.V(1, 33, 2)):
		return []string{"cis"}
	default:
		return []string{"cis", "etcd"}
	}
}
