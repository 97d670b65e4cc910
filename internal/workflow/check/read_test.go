package check_test

import (
	"fmt"
	"maps"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

const chartFile = "{apiVersion: v2, name: web, version: 1.0.0}"

func pod(name, image string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec:\n  containers: [{name: c, image: %s}]\n", name, image)
}

// cellsOf checks the files under baseline, from within their folder.
func cellsOf(t *testing.T, files map[string]string, paths ...string) []check.Cell {
	t.Helper()
	g := NewWithT(t)
	t.Chdir(testenv.WriteFiles(t, files))
	if len(paths) == 0 {
		paths = []string{"."}
	}
	inputs, err := check.Read(check.Request{Paths: paths, Namespace: "app"})
	g.Expect(err).NotTo(HaveOccurred())
	kubernetes := release.V(1, 34, 3)
	baseline, err := profile.Resolve(profile.Request{Kubernetes: kubernetes, Names: []profile.Name{profile.Baseline}})
	g.Expect(err).NotTo(HaveOccurred())
	cells, err := check.Cells(inputs, check.Target{Cluster: scenario.Cluster{Kubernetes: kubernetes, Profile: baseline}, State: result.Admitted})
	g.Expect(err).NotTo(HaveOccurred())
	return cells
}

func gapsOf(cells []check.Cell) (objects []string) {
	for _, cell := range cells {
		for _, gap := range cell.Gaps {
			objects = append(objects, gap.Object)
		}
	}
	return objects
}

func TestEveryFileIsJudgedInertOrAGap(t *testing.T) {
	const asJSON = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "found"}, "spec": {"containers": [{"name": "c"}]}}`
	const judged, inert = "judged", "inert"
	found, templated := pod("found", "a"), pod("found", "{{ .image }}")
	packed := testenv.Pack(t, map[string]string{"web/Chart.yaml": chartFile, "web/templates/a.yaml": found})
	inChart := func(name, content string) map[string]string {
		return map[string]string{"c/Chart.yaml": chartFile, "c/" + name: content}
	}
	for name, test := range map[string]struct {
		files map[string]string
		// want is judged, inert, or the path that is a gap.
		want string
	}{
		"no extension":             {map[string]string{"found": found}, judged},
		"a hidden folder":          {map[string]string{".tekton/a.yaml": found}, judged},
		"named as results":         {map[string]string{"artifacts/results.json": asJSON}, judged},
		"named as a kustomization": {map[string]string{"k/kustomization.yaml": found}, judged},
		"a packed chart":           {map[string]string{"web.tar.gz": packed}, judged},
		"a chart's example":        {inChart("examples/a.yaml", found), judged},
		"a dependency's example":   {map[string]string{"c/Chart.yaml": chartFile, "c/charts/web/Chart.yaml": chartFile, "c/charts/web/examples/a.yaml": found}, judged},
		"a dependency set aside":   {map[string]string{"c/Chart.yaml": chartFile, "c/charts/_web/Chart.yaml": chartFile, "c/charts/_web/templates/a.yaml": found}, judged},
		"a file that is rendered":  {map[string]string{"c/Chart.yaml": chartFile, "c/files/a.yaml": pod("found", "{{ .Release.Name }}"), "c/templates/a.yaml": `{{ tpl (.Files.Get "files/a.yaml") . }}`}, judged},
		"in a kustomization":       {map[string]string{"k/kustomization.yaml": "resources: [a]", "k/a": asJSON}, judged},

		"left out of a kustomization": {map[string]string{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": pod("a", "a"), "k/b.yaml": found}, "k/b.yaml"},
		"an array":                    {map[string]string{"all.json": "[" + asJSON + "]"}, "all.json"},
		"another tool's template":     {map[string]string{"a.yaml.j2": templated}, "a.yaml.j2"},
		"another archive":             {map[string]string{"notes.tgz": testenv.Pack(t, map[string]string{"notes/a.txt": "text"})}, "notes.tgz"},
		"a broken example":            {inChart("examples/a.yaml", templated), "c/examples/a.yaml"},
		"named as a partial":          {inChart("templates/_a.yaml", found), "c/templates/_a.yaml"},
		"ignored by Helm":             {map[string]string{"c/Chart.yaml": chartFile, "c/.helmignore": "b.yaml", "c/templates/b.yaml": found}, "c/templates/b.yaml"},
		"a chart that needs values":   {inChart("templates/a.yaml", `{{ required "a host" .Values.host }}`), "c"},

		"prose":           {map[string]string{"README.md": "Apply this:\n```\n" + found + "```\n", "LICENSE": "text", "hack/a.sh": "cat <<EOF\n" + found + "EOF\n"}, inert},
		"values":          {map[string]string{"values-prod.yaml": "extra: [" + asJSON + "]", "settings.yaml": "containers: [{name: c}]"}, inert},
		"a chart's own":   {map[string]string{"c/Chart.yaml": chartFile, "c/ci/a.yaml": "extra: [" + asJSON + "]", "c/templates/_a.tpl": `{{ define "a" }}` + found + "{{ end }}", "c/tests/a.yaml": "tests: [" + asJSON + "]"}, inert},
		"a library":       {map[string]string{"c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0, type: library}"}, inert},
		"version control": {map[string]string{".git/a.yaml": found}, inert},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"web.yaml": pod("web", "a")}
			maps.Copy(files, test.files)
			cells := cellsOf(t, files)
			ends := gapsOf(cells)
			for _, cell := range cells {
				for _, object := range cell.Steps[0].Objects() {
					if object.ID() == "app/Pod/found" {
						ends = append(ends, judged)
					}
				}
			}
			if len(ends) == 0 {
				ends = []string{inert}
			}
			NewWithT(t).Expect(ends).To(ConsistOf(test.want))
		})
	}
}
