package execute

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
)

func TestAContainersLimitBoundsTheMemory(t *testing.T) {
	proc := t.TempDir()
	t.Setenv("HOST_PROC", proc)
	NewWithT(t).Expect(os.WriteFile(filepath.Join(proc, "meminfo"), []byte("MemTotal: 9999999 kB\nMemAvailable:    4194304 kB\n"), 0o600)).To(Succeed())
	root := fstest.MapFS{"sys/fs/cgroup/memory.max": {Data: []byte("max\n")}}
	NewWithT(t).Expect(availableMB(root)).To(BeEquivalentTo(4096))
	root["sys/fs/cgroup/memory.max"].Data = []byte("1073741824\n")
	NewWithT(t).Expect(availableMB(root)).To(BeEquivalentTo(1024))
}

type smallProvider struct{ local.Provider }

func (smallProvider) MemoryMB(context.Context) (int64, error) { return 2048, nil }

func TestAProvidersMemoryBoundsOnlyTheRunsThatUseIt(t *testing.T) {
	g := NewWithT(t)
	providers := []cluster.Provider{smallProvider{}}
	g.Expect(withinProviders(t.Context(), 8192, providers, []plan.Group{{Provider: "local"}})).To(BeEquivalentTo(2048))
	g.Expect(withinProviders(t.Context(), 1024, providers, []plan.Group{{Provider: "local"}})).To(BeEquivalentTo(1024))
	g.Expect(withinProviders(t.Context(), 8192, providers, []plan.Group{{Provider: "vm"}})).To(BeEquivalentTo(8192))
}
