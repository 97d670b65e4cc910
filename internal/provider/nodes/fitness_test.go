package nodes

import (
	"context"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

func obstacle(remedy string, isCertain bool) OmegaMatcher {
	return ConsistOf(And(HaveField("Remedy", ContainSubstring(remedy)), HaveField("IsCertain", isCertain)))
}

func TestEachObstacleSaysHowToMendIt(t *testing.T) {
	g := NewWithT(t)
	ubuntu := fstest.MapFS{"max_user_instances": {Data: []byte("128\n")}, "max_user_watches": {Data: []byte("524288\n")}}
	g.Expect(againstInotify(ubuntu)).To(obstacle("sudo sysctl fs.inotify.max_user_instances=512", false))
	g.Expect(againstInotify(fstest.MapFS{})).To(BeEmpty())

	demand := Demand{MemoryMB: 4000, DiskMB: 9000}
	g.Expect(demand.againstMemory(engine.Machine{MemoryMB: 8096})).To(BeEmpty())
	g.Expect(demand.againstMemory(engine.Machine{MemoryMB: 4000})).To(And(
		obstacle("Docker Desktop", false), HaveEach(MatchError(ContainSubstring("enough unless a case starts a Rancher server: that takes 8096")))))
	g.Expect(demand.againstMemory(engine.Machine{Engine: engine.Podman, MemoryMB: 2000})).To(And(
		obstacle("podman machine set --memory 12096", false), HaveEach(MatchError(ContainSubstring("a cluster takes 4000")))))
	g.Expect(demand.againstMemory(engine.Machine{MemoryMB: 1000})).To(obstacle("Docker Desktop", true))
	g.Expect(demand.againstDisk(engine.Machine{})).To(BeEmpty(), "the disk of another machine is not known")
	g.Expect(demand.againstDisk(engine.Machine{Engine: engine.Docker, IsHere: true, FreeDiskMB: 300})).To(obstacle("docker system prune", true))

	rootless := engine.Machine{Engine: engine.Podman, IsRootless: true, HasCgroupV2: true}
	g.Expect(demand.againstPrivilege(rootless)).To(obstacle("sudo", false))
	g.Expect(Demand{NeedsRoot: true}.againstPrivilege(rootless)).To(obstacle("sudo", true))
	g.Expect(demand.againstPrivilege(engine.Machine{IsRootless: true})).To(obstacle("docker context", true))
	g.Expect(demand.againstPrivilege(engine.Machine{})).To(BeEmpty())

	g.Expect(againstCgroups(rootless, release.V(1, 18, 8))).To(obstacle("1.19", true))
	g.Expect(againstCgroups(rootless, release.V(1, 36, 0))).To(BeEmpty())
	g.Expect(againstCgroups(engine.Machine{}, release.V(1, 35, 0))).To(obstacle("unified_cgroup_hierarchy", false))
	g.Expect(againstCgroups(engine.Machine{}, release.V(1, 34, 3))).To(BeEmpty())
}

type examined []Obstacle

func (e examined) Examine(context.Context, release.Version) ([]Obstacle, error) { return e, nil }

func TestOnlyACertainObstacleRefusesAStart(t *testing.T) {
	g := NewWithT(t)
	possible := Obstacle{Problem: "slow", Remedy: "wait"}
	g.Expect(RefuseUnfit(t.Context(), examined{possible}, release.Version{})).To(Succeed())
	g.Expect(RefuseUnfit(t.Context(), examined{possible, {Problem: "full", Remedy: "empty it", IsCertain: true}}, release.Version{})).To(MatchError("full; empty it"))
}
