// Package profile describes hardening as data, by version.
package profile

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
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

func (n Name) need() capability.Capability {
	switch n {
	case CIS:
		return capability.Node
	case SELinux:
		return capability.SELinux
	case OpenShift311, OpenShift4:
		return capability.SCC
	default:
		return capability.Admission
	}
}
