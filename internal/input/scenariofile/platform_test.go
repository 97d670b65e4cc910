package scenariofile

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func TestAReleaseOfOpenShiftChoosesItsKubernetes(t *testing.T) {
	g := NewWithT(t)
	is418 := HaveExactElements(And(
		HaveField("Kubernetes.Minor", 31), HaveField("AnyPatch", true),
		HaveField("Profile.Names", ConsistOf(profile.OpenShift4)), HaveField("Profile.OpenShift.Release", release.V(4, 18, 0)),
	))
	named := strings.Replace(valid, "profile: restricted", "profile: openshift-4.18", 1)
	g.Expect(load(t, strings.Replace(named, "kubernetes: 1.30", "", 1), Overrides{DefaultKubernetes: "1.34"})).To(is418)
	g.Expect(load(t, valid, Overrides{Profiles: []profile.Name{"openshift-4.18"}})).To(is418, "the flag wins over the file's version")

	conflict := MatchError(ContainSubstring("openshift-4.18 ships Kubernetes 1.31, not 1.30"))
	g.Expect(load(t, named, Overrides{})).Error().To(conflict)
	g.Expect(load(t, valid, Overrides{Profiles: []profile.Name{"openshift-4.18"}, Kubernetes: release.V(1, 30, 3)})).Error().To(conflict)
	g.Expect(profile.ParseName("openshift-4.99")).Error().To(MatchError(ContainSubstring("from openshift-4.4 to")))
}

func TestAConditionNamesOneReleaseOfOpenShiftOrAll(t *testing.T) {
	text, _, _ := strings.Cut(valid, "    expect:")
	text += "    expect: [{when: {profile: openshift-4.17}, state: ready}, {when: {profile: openshift-4}, state: admitted}]\n"
	for name, state := range map[profile.Name]result.State{"openshift-4.17": result.Ready, "openshift-4": result.Ready, "openshift-4.18": result.Admitted} {
		NewWithT(t).Expect(load(t, text, Overrides{Profiles: []profile.Name{name}})).To(
			HaveExactElements(HaveField("Steps", HaveExactElements(HaveField("Expect.State", state)))), name)
	}
}
