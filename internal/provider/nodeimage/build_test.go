package nodeimage

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

func TestCacheHoldsOnlyWholeImagesOfThisRecipe(t *testing.T) {
	g := NewWithT(t)
	store := asset.Store{Cache: t.TempDir(), Offline: true}
	older := release.V(1, 9, 0)
	newer := release.V(1, 34, 3)
	g.Expect(Cached(store)).To(BeEmpty())
	g.Expect(os.MkdirAll(filepath.Join(cache(store).Dir, "build.partial"), 0o755)).To(Succeed())
	for _, path := range []string{Archive(store, newer), Archive(store, older), filepath.Join(cache(store).Dir, "v1.30.3-00000000.tar")} {
		g.Expect(os.WriteFile(path, nil, 0o644)).To(Succeed())
	}
	g.Expect(Cached(store)).To(Equal([]release.Version{older, newer}))
	g.Expect(Reference(newer)).To(MatchRegexp(`^gauntlet\.invalid/node:v1\.34\.3-[0-9a-f]{8}$`))
	g.Expect(Builder{Assets: store}.Build(t.Context(), newer, nil)).To(Succeed(), "a cached image needs no source")
}
