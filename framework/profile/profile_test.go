package profile

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func resolve(t *testing.T, request Request) Profile {
	resolved, err := Resolve(request)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return resolved
}

func TestRKE2ExemptionsByRelease(t *testing.T) {
	const kube, cis, compliance, tigera = "kube-system", "cis-operator-system", "compliance-operator-system", "tigera-operator"
	for version, want := range map[string][]string{
		"1.25.0": {kube, cis}, "1.25.2": {kube, cis, tigera}, "1.31.14": {kube, cis, tigera},
		"1.32.13+rke2r1": {kube, cis, tigera}, "1.32.13+rke2r2": {kube, cis, compliance, tigera},
		"1.33.9": {kube, cis, tigera}, "1.33.10": {kube, compliance, tigera},
		"1.34.5": {kube, cis, tigera}, "1.34.6": {kube, compliance, tigera},
		"1.35.2": {kube, cis, tigera}, "1.35.3": {kube, compliance, tigera}, "1.36.0": {kube, compliance, tigera},
	} {
		g := NewWithT(t)
		rke2, err := release.ParseRKE2(version)
		g.Expect(err).NotTo(HaveOccurred())
		resolved := resolve(t, Request{Kubernetes: rke2.Kubernetes, RKE2: rke2, Names: []Name{RKE2CIS}})
		g.Expect(resolved.PodSecurity.ExemptNamespaces).To(ConsistOf(want), version)
		g.Expect(resolved.Modelled()).To(Equal([]string{"rke2"}))
	}
}

func TestRKE2CISIsWhatRKE2Documents(t *testing.T) {
	g := NewWithT(t)
	documented, err := admission.ReadFile(testenv.Shared(t, "corpus", "rke2", "rke2-pss-cis.yaml"), os.ReadFile)
	g.Expect(err).NotTo(HaveOccurred())
	version := release.V(1, 36, 3)
	g.Expect(resolve(t, Request{Kubernetes: version, Names: []Name{RKE2CIS}}).AdmissionConfig).
		To(Equal(resolve(t, Request{Kubernetes: version, AdmissionFile: documented}).AdmissionConfig))
}

func TestRancherExemptionsByRelease(t *testing.T) {
	g := NewWithT(t)
	for version, count := range map[release.Version]int{
		release.V(2, 7, 2): 20, release.V(2, 7, 7): 22, release.V(2, 11, 9): 22, release.V(2, 12, 0): 23,
		release.V(2, 13, 0): 24, release.V(2, 14, 0): 23, {}: 23,
	} {
		resolved := resolve(t, Request{Kubernetes: release.V(1, 30, 3), Rancher: version, Names: []Name{RKE2CIS, RancherRestricted}})
		g.Expect(resolved.PodSecurity.ExemptNamespaces).To(And(HaveLen(count), ContainElement("cattle-system")), version.String())
	}
	g.Expect(rancherExemptions(release.V(2, 14, 0))).NotTo(ContainElement("cattle-provisioning-capi-system"))
	g.Expect(rancherExemptions(release.V(2, 7, 1))).Error().To(MatchError(ContainSubstring("use 2.7.2 or later")))
}

func TestRKE2CISUsesPodSecurityPolicyUpTo124(t *testing.T) {
	g := NewWithT(t)
	old := resolve(t, Request{Kubernetes: release.V(1, 24, 3), Names: []Name{RKE2CIS}, ExemptNamespaces: []string{"app"}})
	g.Expect(old.PSP.ExemptNamespaces).To(Equal([]string{"app", "kube-system"}))
	g.Expect(old.PodSecurity.Enforce.Level).To(Equal(admission.LevelPrivileged))
	g.Expect(resolve(t, Request{Kubernetes: release.V(1, 25, 0), Names: []Name{RKE2CIS}}).PSP).To(BeNil())
}

func TestNoProfileMeansRestricted(t *testing.T) {
	NewWithT(t).Expect(resolve(t, Request{Kubernetes: release.V(1, 30, 3)}).PodSecurity.Enforce.String()).To(Equal("restricted:latest"))
}

func TestImpossibleProfiles(t *testing.T) {
	for want, request := range map[string]Request{
		"baseline and restricted conflict":              {Kubernetes: release.V(1, 30, 3), Names: []Name{Restricted, Baseline}},
		"privileged and rke2-cis conflict":              {Kubernetes: release.V(1, 30, 3), Names: []Name{RKE2CIS, Privileged}},
		"restricted does not exist on Kubernetes 1.21":  {Kubernetes: release.V(1, 21, 2), Names: []Name{Restricted}},
		"rke2-cis does not exist on Kubernetes 1.17":    {Kubernetes: release.V(1, 17, 5), Names: []Name{RKE2CIS}},
		"Admission does not exist on Kubernetes 1.21; ": {Kubernetes: release.V(1, 21, 2), AdmissionFile: &admission.File{}},
	} {
		NewWithT(t).Expect(Resolve(request)).Error().To(MatchError(ContainSubstring(want)))
	}
}

func TestEnforcedIn(t *testing.T) {
	g := NewWithT(t)
	settings := admission.ClusterDefault(admission.LevelRestricted, []string{"free"})
	labels := map[string]string{admission.EnforceLabel: "baseline", admission.EnforceLabel + "-version": "v1.24"}
	g.Expect(settings.EnforcedIn("app", nil).String()).To(Equal("restricted:latest"))
	g.Expect(settings.EnforcedIn("app", labels).String()).To(Equal("baseline:v1.24"))
	g.Expect(settings.EnforcedIn("free", labels).Level).To(Equal(admission.LevelPrivileged))
}
