package kustomize_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/gauntlet-e2e/gauntlet/internal/input/kustomize"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const file = "kustomization.yaml"

func TestNothingIsDownloaded(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the site was asked") }))
	defer site.Close()
	plugin := func(version, kind, key string) string {
		return `{"apiVersion": "` + version + `", "kind": "` + kind + `", "metadata": {"name": "p"}, "` + key + `": "` + site.URL + `/p"}`
	}
	patcher := plugin("builtin", "PatchTransformer", "path")
	for name, files := range map[string]map[string]string{
		"a resource":           {file: "resources: ['" + site.URL + "/a.yaml']"},
		"a key in upper case":  {file: "Resources: ['" + site.URL + "/a.yaml']"},
		"a word of a manifest": {file: "resources: ['" + site.URL + "/apiVersion.yaml']"},
		"a repository's path":  {file: "resources: ['file:///absent/repo']"},
		"a plugin inline":      {file: "transformers: ['" + patcher + "']"},
		"a plugin in JSON":     {file: "transformers: [t.json]", "t.json": patcher},
		"a plugin by any name": {file: "transformers: [t]", "t": patcher},
		"a plugin in a List":   {file: "transformers: [t.yaml]", "t.yaml": `{"apiVersion": "v1", "kind": "List", "items": [` + patcher + `]}`},
		"an empty group":       {file: "transformers: [t.yaml]", "t.yaml": plugin("/builtin", "PatchTransformer", "path")},
		"a file of targets":    {file: "transformers: [t.yaml]", "t.yaml": plugin("builtin", "ValueAddTransformer", "targetFilePath")},
	} {
		NewWithT(t).Expect(kustomize.Build(testenv.WriteFiles(t, files))).Error().To(MatchError(ContainSubstring("is not on this machine")), name)
	}
}

func TestAnErrorQuotesNoSecret(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: planted-value}}"
	for want, files := range map[string]map[string]string{
		"write each as KEY=VALUE": {file: "secretGenerator: [{name: s, literals: [a=planted-one, planted-two]}]"},
		"a line is not UTF-8":     {file: "secretGenerator: [{name: s, envs: [values]}]", "values": "a=planted-caf\xe9\n"},
		"REDACTED":                {file: "resources: [s.yaml]\npatches: [{patch: '[{op: add, path: /stringData/b, value: planted-patch}]'}]", "s.yaml": secret},
		"unable to parse":         {file: "resources: [s.yaml]\npatches: [{patch: '{kind: Secret, stringData: {b: planted-patch}}'}]", "s.yaml": secret},
	} {
		NewWithT(t).Expect(kustomize.Build(testenv.WriteFiles(t, files))).Error().To(MatchError(
			And(ContainSubstring(want), Not(ContainSubstring("planted")), Not(ContainSubstring("112 108 97")))))
	}
}

func TestFilesInUTF16BuildAsCleanOnesDo(t *testing.T) {
	g := NewWithT(t)
	files := map[string]string{
		file:     "resources: [m.json]\nconfigMapGenerator: [{name: e, envs: [a.env]}]\n",
		"m.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "m"}}`, "a.env": "a=é\n",
	}
	clean, err := kustomize.Build(testenv.WriteFiles(t, files))
	g.Expect(clean, err).To(HaveLen(2))
	for name, text := range files {
		files[name], err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		g.Expect(err).NotTo(HaveOccurred())
	}
	g.Expect(kustomize.Build(testenv.WriteFiles(t, files))).To(HaveExactElements(HaveField("Body", clean[0].Body), HaveField("Body", clean[1].Body)))
}
