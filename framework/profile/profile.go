package profile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// Request is the hardening that a scenario asks for.
type Request struct {
	Kubernetes release.Version
	// Names defaults to Restricted, unless there is an AdmissionFile.
	Names []Name
	// RKE2 defaults to the first RKE2 release of Kubernetes.
	RKE2 release.RKE2
	// Rancher defaults to the newest release.
	Rancher          release.Version
	ExemptNamespaces []string
	// AdmissionFile replaces the profile's admission file, as it does in RKE2. Nothing is merged.
	AdmissionFile *admission.File
	Nodes         Nodes
	Policies      []manifest.Object
	// RKE2Config adds RKE2CIS to Names if it turns CIS mode on. If it does not, Names defaults to Privileged.
	RKE2Config *rke2config.Config
	NoEtcdUser bool
}

// Profile is hardening resolved for one version: what a provider sets up, and what the controls must then find.
type Profile struct {
	Names []Name `json:"names"`
	// AdmissionConfig is the file for the API server. It is empty where the server has no Pod Security Admission.
	AdmissionConfig string `json:"admissionConfig,omitempty"`
	// PodSecurity is what the controls must find, or nil where AdmissionConfig is empty.
	PodSecurity *admission.PodSecurity `json:"podSecurity,omitempty"`
	// PSP is nil where PodSecurityPolicy is off.
	PSP *PSP `json:"psp,omitempty"`
	// OpenShift is nil where no SCC is checked.
	OpenShift *OpenShift `json:"openShift,omitempty"`
	// Policies are the user's ValidatingAdmissionPolicies, with their bindings and parameters.
	Policies []manifest.Object `json:"policies,omitempty"`
	Nodes    Nodes             `json:"nodes,omitzero"`
	RKE2     RKE2              `json:"rke2,omitzero"`
	// AsFound is set for an existing cluster on which no hardening was asked for. The controls then find out what it has.
	AsFound bool `json:"asFound,omitempty"`
}

// Resolve returns the profile for a request. It is an error to name profiles that conflict, or that the version does not have.
func Resolve(request Request) (Profile, error) {
	rke2 := RKE2{Release: request.RKE2, Config: request.RKE2Config, NoEtcdUser: request.NoEtcdUser}
	names, err := rke2.namesWith(request.Names, request.AdmissionFile != nil)
	if err != nil {
		return Profile{}, err
	}
	names = slices.Clone(names)
	for i, name := range names {
		if names[i], err = name.On(request.Kubernetes); err != nil {
			return Profile{}, err
		}
	}
	profile := Profile{Names: sorted.Set(names), Nodes: request.Nodes, Policies: request.Policies, RKE2: rke2}
	if len(profile.Names) == 0 && request.AdmissionFile == nil {
		profile.Names = []Name{Restricted}
	}
	promised, err := profile.promisedPodSecurity(request)
	if err != nil {
		return Profile{}, err
	}
	profile.OpenShift = profile.openShift(request)
	if profile.Has(RKE2CIS) && !request.Kubernetes.AtLeast(1, 25, 0) {
		profile.PSP = &PSP{ExemptNamespaces: sorted.Set([]string{"kube-system"}, request.ExemptNamespaces)}
	}
	// In 1.22 the plugin is off unless it is asked for.
	if !request.Kubernetes.AtLeast(1, 23, 0) && promised.Enforce.Level == admission.LevelPrivileged && request.AdmissionFile == nil {
		return profile, nil
	}
	file := admission.File{PodSecurity: promised}
	if request.AdmissionFile != nil {
		file = *request.AdmissionFile
	}
	file.PodSecurity.ExemptNamespaces = sorted.Set(file.PodSecurity.ExemptNamespaces, request.ExemptNamespaces)
	if profile.AdmissionConfig, err = file.Render(request.Kubernetes); err != nil {
		return Profile{}, err
	}
	// A user's file cannot weaken what the profile's name promises: the controls check for the stricter of the two levels.
	profile.PodSecurity = &file.PodSecurity
	profile.PodSecurity.Enforce = file.PodSecurity.Enforce.AtLeast(promised.Enforce.Level, request.Kubernetes)
	return profile, nil
}

// promisedPodSecurity combines the profiles' settings. The most specific exemptions win, as Rancher's template
// takes the place of RKE2's file.
func (p Profile) promisedPodSecurity(request Request) (admission.PodSecurity, error) {
	if err := p.checkCombination(request.Kubernetes); err != nil {
		return admission.PodSecurity{}, err
	}
	switch {
	case p.Has(RancherRestricted):
		exempt, err := rancherExemptions(request.Rancher)
		return admission.ClusterDefault(admission.LevelRestricted, exempt), err
	case p.Has(RKE2CIS) && request.Kubernetes.AtLeast(1, 25, 0):
		return admission.ClusterDefault(admission.LevelRestricted, rke2Exemptions(p.RKE2.ReleaseFor(request.Kubernetes))), nil
	case p.Has(Restricted):
		return admission.ClusterDefault(admission.LevelRestricted, []string{"kube-system"}), nil
	case p.Has(Baseline):
		return admission.ClusterDefault(admission.LevelBaseline, []string{"kube-system"}), nil
	default:
		return admission.ClusterDefault(admission.LevelPrivileged, nil), nil
	}
}

func (p Profile) checkCombination(kubernetes release.Version) error {
	conflicts := [][2]Name{
		{Privileged, Baseline},
		{Privileged, Restricted},
		{Privileged, RancherRestricted},
		{Privileged, RKE2CIS},
		{Baseline, Restricted},
		{Baseline, RancherRestricted},
		{Baseline, RKE2CIS},
		{OpenShift311, OpenShift4},
		{OpenShift311, RKE2CIS},
		{OpenShift4, RKE2CIS},
	}
	for _, pair := range conflicts {
		if p.Has(pair[0]) && p.Has(pair[1]) {
			return fmt.Errorf("the profiles %s and %s conflict; keep one", pair[0], pair[1])
		}
	}
	firstMinor := map[Name]int{Baseline: 22, Restricted: 22, RancherRestricted: 23, RKE2CIS: 18}
	for _, name := range p.Names {
		if kubernetes.Minor < firstMinor[name] {
			return fmt.Errorf("the profile %s does not exist on Kubernetes %s; use 1.%d or later, or name another with --profile or cluster.profile",
				name, kubernetes.Series(), firstMinor[name])
		}
	}
	return nil
}

// Has reports whether the named profile is part of this one.
func (p Profile) Has(name Name) bool {
	return slices.Contains(p.Names, name)
}

// DependsOnGrants reports whether RBAC affects which pods are admitted, as under PodSecurityPolicy and SCCs.
func (p Profile) DependsOnGrants() bool {
	return p.PSP != nil || p.OpenShift != nil
}

// Labels returns the names as results show them. A user's file with no named profile is "custom".
func (p Profile) Labels() []string {
	if p.AsFound && len(p.Names) == 0 {
		return []string{"as-found"}
	}
	if len(p.Names) == 0 {
		return []string{"custom"}
	}
	labels := make([]string, len(p.Names))
	for i, name := range p.Names {
		labels[i] = string(name)
	}
	return labels
}

// Needs lists what a cluster must be capable of to have this profile.
func (p Profile) Needs() capability.Set {
	needs := capability.Set{capability.Admission}
	special := map[Name]capability.Capability{CIS: capability.Node, SELinux: capability.SELinux, OpenShift311: capability.SCC, OpenShift4: capability.SCC}
	for _, name := range p.Names {
		needs = append(needs, cmp.Or(special[name], capability.Admission))
	}
	if p.Nodes.Workers > 0 {
		needs = append(needs, capability.Node, capability.SeveralNodes)
	}
	if len(p.Nodes.Roles) > 0 {
		needs = append(needs, capability.RKE2)
	}
	if len(p.Nodes.Sysctls) > 0 || p.RKE2.NoEtcdUser {
		needs = append(needs, capability.Node)
	}
	return needs
}

// The entries of Modelled that do not apply to a cluster with real RKE2 or real SCC admission.
const (
	ModelledRKE2    = "rke2"
	ModelledSCC     = "scc"
	ModelledSELinux = "selinux-policy"
)

// Modelled lists what the profile imitates when it is laid over upstream Kubernetes.
func (p Profile) Modelled() []string {
	var modelled []string
	if p.Has(RKE2CIS) || p.RKE2.MayRefuseStart() {
		modelled = append(modelled, ModelledRKE2)
	}
	if p.OpenShift != nil {
		modelled = append(modelled, ModelledSCC)
	}
	if p.Has(SELinux) {
		modelled = append(modelled, ModelledSELinux)
	}
	return modelled
}

// HardensNodes reports whether the profile applies the CIS benchmark, on a cluster that has nodes.
func (p Profile) HardensNodes() bool {
	return p.Has(CIS) || p.Has(RKE2CIS)
}
