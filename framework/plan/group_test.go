package plan

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

func TestAVersionNewerThanAnyKnownSaysWhoseRulesItHas(t *testing.T) {
	g := NewWithT(t)
	newest := release.NewestKubernetes()
	on := func(version release.Version) []string {
		return Group{Cluster: scenario.Cluster{Kubernetes: version}}.Modelled(profile.Profile{})
	}
	g.Expect(on(release.V(1, newest.Minor, newest.Patch+1))).To(BeEmpty())
	g.Expect(on(release.V(1, newest.Minor+1, 0))).To(ConsistOf("rules-of:" + newest.Series()))
}
