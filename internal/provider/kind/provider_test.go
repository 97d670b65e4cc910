package kind

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
)

func TestNoEngineNamesWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	NewWithT(t).Expect(Provider{}.Available(t.Context())).To(MatchError(ContainSubstring("install Docker or Podman")))
}

func TestOnlyGauntletsClustersAreTouched(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	g := NewWithT(t)
	for _, name := range []string{"", "kind", "gauntlet-", "gauntlet-A", "gauntlet-0123456789012345678901"} {
		g.Expect(Provider{}.Remove(t.Context(), name)).To(MatchError(ContainSubstring("cannot name a cluster")))
		g.Expect(Provider{}.Start(t.Context(), cluster.Spec{Name: name})).Error().To(MatchError(ContainSubstring("cannot name a cluster")))
	}
	g.Expect(nodes.CheckName("gauntlet-012345678901234567890")).To(Succeed())
}

func TestSysctlsHaveDottedNames(t *testing.T) {
	g := NewWithT(t)
	g.Expect(checkSysctlNames(cis.HostSysctls())).To(Succeed())
	for _, name := range []string{"kernel/panic", "../../etc/passwd", "kernel..panic", "panic"} {
		g.Expect(checkSysctlNames(map[string]string{name: "1"})).To(MatchError(ContainSubstring("write it with dots")))
	}
}
