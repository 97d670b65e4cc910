package kind

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/kind/pkg/apis/config/defaults"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodeimage"
)

func TestPinsHaveDigestsAndKindsDefault(t *testing.T) {
	g := NewWithT(t)
	g.Expect(references(pinnedImages())).To(HaveEach(MatchRegexp(`^kindest/node:v1\.\d+\.\d+@sha256:[0-9a-f]{64}$`)))
	g.Expect(references(pinnedImages())).To(ContainElement(defaults.Image))
}

func TestAPatchWithNoImageIsAdvisedToNameItsMinor(t *testing.T) {
	g := NewWithT(t)
	g.Expect(noImageError{kubernetes: release.V(1, 28, 2)}).To(MatchError(ContainSubstring("name only 1.28, which gives 1.28.15, or run `gauntlet image build")))
	g.Expect(noImageError{kubernetes: release.V(1, 23, 6)}).To(MatchError(Not(ContainSubstring("name only"))))
}

func TestCandidateImages(t *testing.T) {
	v := func(patch int) release.Version { return release.V(1, 34, patch) }
	built := func(patch int) string { return nodeimage.Reference(v(patch)) }
	pinned := HavePrefix("kindest/node:v1.34.0@")
	for name, test := range map[string]struct {
		wanted   release.Version
		anyPatch bool
		built    []release.Version
		want     []any
	}{
		"another patch will not do":   {wanted: v(3), built: []release.Version{v(1)}},
		"another minor never does":    {wanted: release.V(1, 23, 6), anyPatch: true, built: []release.Version{v(1)}},
		"the pin stands for a minor":  {wanted: v(3), anyPatch: true, want: []any{pinned}},
		"built comes before pinned":   {wanted: v(0), built: []release.Version{v(0)}, want: []any{built(0), pinned}},
		"exact comes before a newer":  {wanted: v(1), anyPatch: true, built: []release.Version{v(1), v(2), v(3)}, want: []any{built(1), built(3), built(2), pinned}},
		"an exact pin comes foremost": {wanted: v(0), anyPatch: true, built: []release.Version{v(3)}, want: []any{pinned, built(3)}},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(references(candidateImages(test.wanted, test.anyPatch, test.built))).To(HaveExactElements(test.want...))
		})
	}
}

func references(images []image) []string {
	var found []string
	for _, image := range images {
		found = append(found, image.reference)
	}
	return found
}
