package artifacts_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

func TestALogThatALaterRunWroteAgainIsStillGauntlets(t *testing.T) {
	g := NewWithT(t)
	const cluster = "clusters/local-1.34"
	dir := t.TempDir()
	log := filepath.Join(dir, cluster, "suite.log")

	for _, content := range []string{"first run", "second run", "third run"} {
		folder, err := artifacts.Open(dir)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(folder.Reopen(cluster)).To(Succeed())
		g.Expect(artifacts.WriteWhole(log, []byte(content))).To(Succeed())
		g.Expect(folder.Close()).To(Succeed())
	}

	g.Expect(os.WriteFile(log, []byte("the user's notes"), 0o644)).To(Succeed())
	folder, err := artifacts.Open(dir)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(folder.Reopen(cluster)).To(MatchError(artifacts.ErrTaken))
}
