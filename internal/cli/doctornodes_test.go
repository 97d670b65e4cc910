package cli

import (
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/engine"
)

func TestDoctorSaysHowToMendAMachineThatNodesWouldFailOn(t *testing.T) {
	g := NewWithT(t)
	advises := func(text string) OmegaMatcher {
		return And(HaveField("Status", checkMissing), HaveField("Detail", ContainSubstring(text)))
	}
	ubuntu := fstest.MapFS{"max_user_instances": {Data: []byte("128\n")}, "max_user_watches": {Data: []byte("524288\n")}}
	g.Expect(checkInotify(ubuntu)).To(ConsistOf(advises("sudo sysctl fs.inotify.max_user_instances=512")))
	g.Expect(checkInotify(fstest.MapFS{})).To(BeEmpty())

	g.Expect(checkEngineMachine(engine.Docker, engine.Machine{MemoryMB: 2048})).To(advises("more memory"))
	g.Expect(checkEngineMachine(engine.Podman, engine.Machine{MemoryMB: 8192, IsRootless: true})).To(advises("podman is rootless"))
	g.Expect(checkEngineMachine(engine.Docker, engine.Machine{MemoryMB: 8192})).To(HaveField("Status", checkOK))
}
