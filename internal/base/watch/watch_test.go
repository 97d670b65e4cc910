package watch_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/base/watch"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestAChangeIsSeenButNotInTheResultsOrAnEditorsFiles(t *testing.T) {
	g := NewWithT(t)
	dir := testenv.WriteFiles(t, map[string]string{"a.yaml": "a", "gone.yaml": "a", "out/results.json": "a"})
	g.Expect(os.Symlink(dir, filepath.Join(dir, "loop"))).To(Succeed())
	set := watch.Set{Paths: []string{dir}, Except: filepath.Join(dir, "out")}
	write := func(name string) error {
		return errors.Join(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755), os.WriteFile(filepath.Join(dir, name), []byte("longer"), 0o644))
	}

	seen := set.Look()
	g.Expect(errors.Join(write("out/results.json"), write(".a.yaml.swp"), write(".git/index"))).To(Succeed())
	g.Expect(set.Look()).To(Equal(seen))

	for _, name := range []string{"a.yaml", "new/deep.yaml"} {
		seen = set.Look()
		g.Expect(write(name)).To(Succeed())
		g.Expect(set.AwaitChange(t.Context(), seen)).To(Equal(filepath.Join(dir, name)))
	}
	seen = set.Look()
	g.Expect(os.Remove(filepath.Join(dir, "gone.yaml"))).To(Succeed())
	g.Expect(set.AwaitChange(t.Context(), seen)).To(HaveSuffix("gone.yaml"))
}
