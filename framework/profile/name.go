// Package profile describes how a cluster is hardened, as plain data.
//
// [Resolve] turns a [Request], such as the profile [Restricted] on one version of Kubernetes, into a [Profile]. A provider sets a cluster
// up from the Profile, and the runner then proves that the cluster enforces it.
package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// Name is the name of a profile.
type Name string

// The profiles.
const (
	Privileged        Name = "privileged"
	Baseline          Name = "baseline"
	Restricted        Name = "restricted"
	CIS               Name = "cis"
	RKE2CIS           Name = "rke2-cis"
	RancherRestricted Name = "rancher-restricted"
	SELinux           Name = "selinux"
	OpenShift311      Name = "openshift-3.11"
	OpenShift4        Name = "openshift-4"
)

// Names lists every profile.
func Names() []Name {
	return []Name{Privileged, Baseline, Restricted, CIS, RKE2CIS, RancherRestricted, SELinux, OpenShift311, OpenShift4}
}

// Choices lists every name that can be asked for: those of Names, and one for each release of OpenShift, such as openshift-4.18.
func Choices() []Name {
	choices := Names()
	for _, pin := range release.Pins() {
		choices = append(choices, openShiftOn(pin.Kubernetes))
	}
	return choices
}

// ParseName checks that a text is one of the Choices.
func ParseName(text string) (Name, error) {
	if !slices.Contains(Choices(), Name(text)) {
		if strings.HasPrefix(text, openShiftPrefix) && strings.Contains(text, ".") {
			return "", fmt.Errorf("unknown profile %q; name a release of OpenShift from openshift-4.4 to %s, or openshift-3.11",
				text, openShiftOn(release.NewestKubernetes()))
		}
		return "", suggest.Unknown("profile", text, Names())
	}
	return Name(text), nil
}

const openShiftPrefix = "openshift-"

func openShiftOn(kubernetes release.Version) Name {
	return Name(openShiftPrefix + scc.ReleaseOf(kubernetes).Series())
}

// kubernetes returns the version that a release of OpenShift ships, if the name is that of one.
func (n Name) kubernetes() (_ release.Version, isRelease bool) {
	for _, pin := range release.Pins() {
		if n == openShiftOn(pin.Kubernetes) {
			return pin.Kubernetes, true
		}
	}
	return release.Version{}, false
}

// On returns the profile that the name stands for on a version of Kubernetes. A release of OpenShift stands for OpenShift4, and only
// on the version that it ships.
func (n Name) On(kubernetes release.Version) (Name, error) {
	shipped, isRelease := n.kubernetes()
	switch {
	case !isRelease:
		return n, nil
	case shipped.Minor != kubernetes.Minor:
		return OpenShift4, fmt.Errorf("the profile %s ships Kubernetes %s, not %s; leave the version out, or name the profile %s", n, shipped.Series(), kubernetes.Series(), OpenShift4)
	default:
		return OpenShift4, nil
	}
}

// KubernetesOf returns the minor version of Kubernetes that one of the names chooses, as openshift-4.18 chooses "1.31", or else "".
func KubernetesOf[T ~string](names []T) string {
	for _, name := range names {
		if shipped, isRelease := Name(name).kubernetes(); isRelease {
			return shipped.Series()
		}
	}
	return ""
}
