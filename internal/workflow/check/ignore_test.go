package check_test

import (
	"maps"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

func TestOnlyAnIgnoredFileWithPodsIsAnErrorUnderStrict(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": {"containers": [{"name": "c"}]}}`
	packedChart := testenv.Pack(t, map[string]string{"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "web/templates/a.yaml": pod})
	for name, beside := range map[string]struct {
		files map[string]string
		want  result.Verdict
	}{
		"left out of a kustomization": {map[string]string{"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": pod, "k/b.yaml": pod}, result.Error},
		"an array":                    {map[string]string{"all.json": "[" + pod + "]"}, result.Error},
		"a packed chart":              {map[string]string{"web.tgz": packedChart}, result.Error},
		"a chart named .tar.gz":       {map[string]string{"web.tar.gz": packedChart}, result.Error},
		"JSON in a kustomization":     {map[string]string{"k/kustomization.yaml": "resources: [a.json]", "k/a.json": pod}, result.Pass},
		"values":                      {map[string]string{"values.yaml": "containers: [{name: c}]"}, result.Pass},
		"another archive":             {map[string]string{"notes.tgz": testenv.Pack(t, map[string]string{"notes/a.txt": "text"})}, result.Pass},
	} {
		t.Run(name, func(t *testing.T) {
			g, files := NewWithT(t), map[string]string{"a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}
			maps.Copy(files, beside.files)
			inputs, err := check.Read(check.Request{Paths: []string{testenv.WriteFiles(t, files)}})
			g.Expect(inputs, err).NotTo(BeEmpty())
			passed := result.Result{}.Ended(result.Pass, "")
			g.Expect(inputs[0].Amend(passed, false)).To(HaveField("Verdict", result.Pass))
			g.Expect(inputs[0].Amend(passed, true)).To(HaveField("Verdict", beside.want))
		})
	}
}
