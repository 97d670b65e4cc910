package scc

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func openShift(minor int) release.Version {
	return release.V(4, minor, 0)
}

func upstream(t *testing.T, branch, pattern string) []manifest.Object {
	g := NewWithT(t)
	paths, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "openshift-scc", branch), pattern))
	g.Expect(err).NotTo(HaveOccurred())
	var all []manifest.Object
	for _, path := range paths {
		data, err := os.ReadFile(path)
		g.Expect(err).NotTo(HaveOccurred())
		objects, err := manifest.Read(path, data)
		g.Expect(err).NotTo(HaveOccurred())
		all = append(all, objects...)
	}
	return all
}

// essence drops what has no meaning: annotations, the order of volumes, and whether an empty list is null.
func essence(c Constraints) Constraints {
	c.ObjectMeta = metav1.ObjectMeta{Name: c.Name}
	c.Volumes = slices.Sorted(slices.Values(c.Volumes))
	c.Users = slices.Collect(slices.Values(c.Users))
	c.Groups = slices.Collect(slices.Values(c.Groups))
	return c
}

// Parse refuses a field that Constraints lacks, so every field of upstream's is compared.
func TestDefaultsAreUpstreams(t *testing.T) {
	for version, branch := range map[release.Version]string{
		release.V(3, 11, 0): "release-4.10", openShift(10): "release-4.10", openShift(11): "release-4.11", openShift(20): "release-4.20",
	} {
		t.Run(version.Series(), func(t *testing.T) {
			g := NewWithT(t)
			ours := map[string]Constraints{}
			for _, c := range Defaults(version) {
				ours[c.Name] = essence(c)
			}
			theirs := upstream(t, branch, "*_scc-*.yaml")
			g.Expect(ours).To(HaveLen(len(theirs)))
			for _, object := range theirs {
				encoded, err := object.Body.MarshalJSON()
				g.Expect(err).NotTo(HaveOccurred())
				c, err := Parse(encoded)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(ours[c.Name]).To(BeComparableTo(essence(c)), c.Name)
			}
			var bound []string
			for _, binding := range upstream(t, branch, "*_crb-systemauthenticated-*.yaml") {
				bound = append(bound, binding.Text("roleRef", "name")[len("system:openshift:scc:"):])
			}
			g.Expect(BoundToEveryone(version)).To(Equal(bound))
		})
	}
}

func TestOrder(t *testing.T) {
	names := func(all []Constraints, minor int) (names []string) {
		for _, c := range InOrder(all, openShift(minor)) {
			names = append(names, c.Name)
		}
		return names
	}
	g := NewWithT(t)
	g.Expect(names(Defaults(openShift(18)), 18)).To(Equal([]string{
		"anyuid", "restricted-v2", "restricted", "nonroot-v2", "nonroot", "hostmount-anyuid", "hostmount-anyuid-v2",
		"hostnetwork-v2", "hostnetwork", "hostaccess", "privileged",
	}))

	storage := restrictedOf(openShift(8)).variant("storage", func(c *Constraints) { c.RunAsUser.Type = MustRunAs })
	lax := storage.variant("lax", func(c *Constraints) {
		c.RunAsUser.Type = RunAsAny
		c.SELinuxContext.Type = RunAsAny
		c.Volumes = []string{"secret"}
	})
	all := []Constraints{lax, storage, storage.variant("a-twin", func(*Constraints) {})}
	g.Expect(names(all, 8)).To(Equal([]string{"a-twin", "storage", "lax"}))
	g.Expect(names(all, 9)).To(Equal([]string{"lax", "a-twin", "storage"}))
}

func TestEachKubernetesHasAReleaseThatExists(t *testing.T) {
	for minor, want := range map[int]string{30: "4.17", 35: "4.22", 36: "4.23", 37: "5.1"} {
		NewWithT(t).Expect(ReleaseOf(release.V(1, minor, 0)).Series()).To(Equal(want))
	}
}
