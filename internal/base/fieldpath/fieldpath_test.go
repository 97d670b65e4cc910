package fieldpath_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

func decode(t *testing.T, text string) (value any) {
	NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &value)).To(Succeed())
	return value
}

func TestDiffNamesTheSmallestFieldThatCanBeSetOrRemoved(t *testing.T) {
	for _, test := range []struct{ before, after, paths string }{
		{"{a: 1}", "{a: 1}", ""},
		{"{}", "{a: {b: 1, c: 2}}", "a.b a.c"},
		{"{a: {b: 1, c: 2}}", "{}", "a"},
		{"{l: [{name: x, v: 1}, {name: z}]}", "{l: [{name: x, v: 2}, {name: z}]}", "l[x].v"},
		{"{l: [{v: 1}]}", "{l: [{}]}", "l[0].v"},
		{"{l: [{name: x}]}", "{l: [{name: x}, {name: z}]}", "l"},
		{"{l: [a]}", "{l: [b]}", "l"},
		{"{l: [a]}", "{l: []}", "l"},
	} {
		var paths []string
		for _, change := range fieldpath.Diff(decode(t, test.before), decode(t, test.after)) {
			paths = append(paths, change.Path.String())
		}
		NewWithT(t).Expect(strings.Join(paths, " ")).To(Equal(test.paths), test.after)
	}
}

func TestAMissingFieldHasTheLineOfTheNearestThatIsThere(t *testing.T) {
	g := NewWithT(t)
	documents, err := yamlfile.Documents("a.yaml", []byte("spec:\n  list:\n    - name: a\n    - name: b\n      context:\n        user: 1\n"))
	g.Expect(err).NotTo(HaveOccurred())
	for path, line := range map[string]int{"spec list [b] context user": 6, "spec list [b] context group": 5, "spec list [0] context": 3, "spec list [c]": 2, "other": 1} {
		g.Expect(fieldpath.Path(strings.Fields(path)).LineIn(documents[0].Node)).To(Equal(line), path)
	}
}
