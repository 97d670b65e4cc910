// Package profile describes how a cluster is hardened, as plain data.
//
// [Resolve] turns a [Request], such as the profile [Restricted] on one version of Kubernetes, into a [Profile]. A provider sets a cluster
// up from the Profile, and the runner then proves that the cluster enforces it.
package profile

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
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

// ParseName checks a profile's name.
func ParseName(text string) (Name, error) {
	if !slices.Contains(Names(), Name(text)) {
		return "", suggest.Unknown("profile", text, Names())
	}
	return Name(text), nil
}
