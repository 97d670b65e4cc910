package report

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func TestAPlatformHasTheNameThatACustomerGivesIt(t *testing.T) {
	for _, test := range []struct{ kubernetes, profiles, rke2, modelled, want string }{
		{"1.30.3", "openshift-4", "", "scc", "OpenShift 4.17, modelled"},
		{"1.30.3+abc", "openshift-4", "", "template:Job", "OpenShift 4.17, real"},
		{"1.34.3", "rke2-cis", "v1.34.3+rke2r1", "rke2", "RKE2 1.34 with its CIS profile, modelled"},
		{"1.34.3", "rancher-restricted rke2-cis", "v1.34.3+rke2r1", "", "RKE2 1.34 with Rancher's restricted template and its CIS profile, real"},
		{"1.34.3", "restricted selinux", "", "selinux-policy", "Kubernetes 1.34 with restricted Pod Security and SELinux, modelled"},
	} {
		platform := PlatformOf(result.Result{Kubernetes: test.kubernetes, Profiles: strings.Fields(test.profiles), RKE2: test.rke2, Modelled: strings.Fields(test.modelled)})
		NewWithT(t).Expect(platform.Name + ", " + platform.Basis()).To(Equal(test.want))
	}
}
