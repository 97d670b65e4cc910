package profile_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

func componentsOf(t *testing.T, kubernetes release.Version, names ...profile.Name) profile.Components {
	t.Helper()
	resolved, err := profile.Resolve(profile.Request{Kubernetes: kubernetes, Names: names})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return resolved.Components(kubernetes, profile.APIServerFiles{Admission: "admission.yaml"})
}

func TestPodSecurityLeavesComponentsAlone(t *testing.T) {
	NewWithT(t).Expect(componentsOf(t, release.V(1, 34, 3), profile.Restricted)).To(Equal(profile.Components{
		APIServer:         profile.Flags{"enable-admission-plugins": "NodeRestriction", "admission-control-config-file": "admission.yaml"},
		ControllerManager: profile.Flags{}, Scheduler: profile.Flags{}, Kubelet: profile.KubeletSettings{},
	}))
}

func TestAdmissionPluginsByVersion(t *testing.T) {
	for _, test := range []struct {
		name  profile.Name
		minor int
		want  string
	}{
		{profile.RKE2CIS, 24, "NodeRestriction,PodSecurityPolicy"},
		{profile.RKE2CIS, 34, "NodeRestriction"},
		{profile.CIS, 24, "NodeRestriction"},
		{profile.CIS, 34, "NodeRestriction,DenyServiceExternalIPs"},
	} {
		flags := componentsOf(t, release.V(1, test.minor, 0), test.name).APIServer
		NewWithT(t).Expect(flags).To(HaveKeyWithValue("enable-admission-plugins", test.want))
	}
}

func TestRKE2StopsExtendingTokens(t *testing.T) {
	const flag = "service-account-extend-token-expiration"
	g := NewWithT(t)
	for minor, first := range map[int]int{31: 14, 32: 10, 33: 6, 34: 2} {
		g.Expect(componentsOf(t, release.V(1, minor, first-1), profile.RKE2CIS).APIServer).NotTo(HaveKey(flag))
		g.Expect(componentsOf(t, release.V(1, minor, first), profile.RKE2CIS).APIServer).To(HaveKeyWithValue(flag, "false"))
	}
	g.Expect(componentsOf(t, release.V(1, 30, 14), profile.RKE2CIS).APIServer).NotTo(HaveKey(flag))
	g.Expect(componentsOf(t, release.V(1, 35, 0), profile.RKE2CIS).APIServer).To(HaveKey(flag))
}

func TestTheBenchmarkGoesBeyondRKE2(t *testing.T) {
	g := NewWithT(t)
	rke2 := componentsOf(t, release.V(1, 34, 3), profile.RKE2CIS)
	g.Expect(rke2.AuditPolicy).NotTo(ContainSubstring("Metadata"))
	g.Expect(rke2.Kubelet).To(And(HaveKeyWithValue("protectKernelDefaults", true), Not(HaveKey("seccompDefault"))))
	both := componentsOf(t, release.V(1, 34, 3), profile.RKE2CIS, profile.CIS)
	g.Expect(both.AuditPolicy).To(ContainSubstring("Metadata"))
	g.Expect(both.Kubelet).To(And(HaveKeyWithValue("protectKernelDefaults", true), HaveKeyWithValue("seccompDefault", true)))
}
