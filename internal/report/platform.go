package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// Platform is a result's cluster as a customer names it.
type Platform struct {
	// Name is such as "OpenShift 4.17" or "RKE2 1.34 with its CIS profile".
	Name string
	// Product is the vendor's product and release alone. It is empty for upstream Kubernetes.
	Product string
	// Modelled says, for each part of the platform that was imitated, what took its place.
	Modelled []string
}

// PlatformOf returns the platform that a result is about.
func PlatformOf(r result.Result) Platform {
	kubernetes, err := release.ParseBuild(r.Kubernetes)
	if err != nil {
		return Platform{Name: strings.TrimSpace(r.Kubernetes + " " + strings.Join(r.Profiles, "+"))}
	}
	var platform Platform
	switch has := func(name profile.Name) bool { return slices.Contains(r.Profiles, string(name)) }; {
	case has(profile.OpenShift311):
		platform.Product = "OpenShift 3.11"
	case has(profile.OpenShift4):
		platform.Product = "OpenShift " + scc.ReleaseOf(kubernetes).Series()
	case has(profile.RKE2CIS), r.RKE2 != "":
		platform.Product = "RKE2 " + kubernetes.Series()
	}
	var features []string
	for _, name := range r.Profiles {
		if feature := featureOf(profile.Name(name)); feature != "" {
			features = append(features, feature)
		}
	}
	platform.Name = cmp.Or(platform.Product, "Kubernetes "+kubernetes.Series())
	if len(features) > 0 {
		platform.Name += " with " + english.WordSeries(features, "and")
	}
	for _, entry := range r.Modelled {
		if slices.Contains([]string{profile.ModelledRKE2, profile.ModelledSCC, profile.ModelledSELinux}, entry) {
			platform.Modelled = append(platform.Modelled, DescribeModel(entry))
		}
	}
	return platform
}

// Basis is "real" or "modelled".
func (p Platform) Basis() string {
	if len(p.Modelled) > 0 {
		return "modelled"
	}
	return "real"
}

func featureOf(name profile.Name) string {
	switch name {
	case profile.OpenShift311, profile.OpenShift4:
		return ""
	case profile.Privileged:
		return "no Pod Security"
	case profile.Baseline, profile.Restricted:
		return string(name) + " Pod Security"
	case profile.CIS:
		return "the CIS benchmark"
	case profile.RKE2CIS:
		return "its CIS profile"
	case profile.RancherRestricted:
		return "Rancher's restricted template"
	case profile.SELinux:
		return "SELinux"
	default:
		return string(name) + " hardening"
	}
}

// DescribeModel says what an entry of a result's modelled means.
func DescribeModel(entry string) string {
	switch kind, name, _ := strings.Cut(entry, ":"); kind {
	case profile.ModelledRKE2:
		return "upstream Kubernetes, set up as RKE2 sets it up"
	case profile.ModelledSCC:
		return "upstream Kubernetes, with gauntlet's model of OpenShift's SCC admission"
	case profile.ModelledSELinux:
		return "a real kernel, with Debian's SELinux policy made to follow container-selinux"
	case "template":
		return "the pod of a " + name + " was built from its template, and not by its controller"
	case "stand-in-image":
		return "a stand-in ran in place of the image " + name
	default:
		return entry
	}
}
