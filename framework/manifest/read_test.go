package manifest_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

const cleanPod = `apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {note: "a/b é 😀"}
spec:
  hostPID: true
  volumes: [{name: v, secret: {defaultMode: 420}}]
`

func utf16(t *testing.T, order unicode.Endianness, mark unicode.BOMPolicy) string {
	encoded, err := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(cleanPod, "\n", "\r\n"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return encoded
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := manifest.Read("f", []byte(cleanPod))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	item := "- " + strings.ReplaceAll(strings.TrimSpace(cleanPod), "\n", "\n  ") + "\n"
	for name, text := range map[string]string{
		"byte order mark":   "\uFEFF" + cleanPod,
		"mark after a join": "---\n\uFEFF" + cleanPod,
		"CRLF":              strings.ReplaceAll(cleanPod, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(cleanPod, "\n", "\r"),
		"UTF-16 LE":         utf16(t, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":         utf16(t, unicode.BigEndian, unicode.UseBOM),
		"empty documents":   "%YAML 1.1\n---\n# nothing\n--- # a comment\n" + cleanPod + "...\n---\nnull\n---",
		"YAML 1.1 values":   strings.NewReplacer("true", "yes", "420", "0644").Replace(cleanPod),
		"anchors":           strings.Replace(cleanPod, "  hostPID: true", "  <<: &host {hostPID: true}", 1),
		"a List in a List":  "apiVersion: v1\nkind: List\nitems:\n- kind: List\n  items:\n  " + strings.ReplaceAll(item, "\n", "\n  "),
		"a typed list":      "apiVersion: v1\nkind: PodList\nitems:\n" + strings.Replace(item, "apiVersion: v1\n  kind: Pod\n  ", "", 1),
		"kubectl get": strings.Replace(cleanPod, "  name: web", "  name: web\n  uid: u\n  resourceVersion: \"7\"\n  ownerReferences: [{kind: Job}]\n"+
			"  managedFields: [{manager: kubectl, operation: Update, fieldsV1: {'f:spec': {}}}]", 1) +
			"  nodeName: n\nstatus: {phase: Running}\n",
		"JSON": "{\n\t\"apiVersion\":\"v1\",\"kind\":\"Pod\",\"metadata\":{\"name\":\"web\",\"annotations\":{\"note\":\"a\\/b \\u00e9 \\ud83d\\ude00\"}}," +
			`"spec":{"hostPID":true,"volumes":[{"name":"v","secret":{"defaultMode":420}}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(manifest.Read("f", []byte(text))).To(HaveExactElements(HaveField("Body", Equal(want[0].Body))))
		})
	}
}

func TestOriginsAreFileAndLine(t *testing.T) {
	g := NewWithT(t)
	g.Expect(manifest.Read("f", []byte("# two\n"+cleanPod+"---\n\n"+cleanPod))).To(HaveExactElements(HaveField("Origin", "f:2"), HaveField("Origin", "f:12")))
	const object = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}`
	g.Expect(manifest.Read("f", []byte(object+"\n\n"+object))).To(HaveExactElements(HaveField("Origin", "f:1"), HaveField("Origin", "f:3")))
}

func TestWhatAnExportedOwnerMadeIsLeftOut(t *testing.T) {
	NewWithT(t).Expect(manifest.Read("f", []byte(`
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: made, uid: b, ownerReferences: [{uid: a, controller: true}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: top, uid: a}}
---
{apiVersion: v1, kind: Pod, metadata: {name: orphan, uid: c, ownerReferences: [{uid: elsewhere, controller: true}]}}
`))).To(HaveExactElements(HaveField("ID()", "Deployment/top"), HaveField("ID()", "Pod/orphan")))
}

func TestBadManifests(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "f: this manifest holds no objects",
		"# a comment\n---\n": "f: this manifest holds no objects",
		"apiVersion: v1\nkind: List\nitems: []\n":                                 "f: this manifest holds no objects",
		"kind: List\nitems: {a: b}\n":                                             "f:1: the items of a List must be a list",
		cleanPod + "---\nmetadata: {name: a}\n":                                   "f:10: this object has no kind",
		"kind: Pod\n":                                                             "f:1: this object has no apiVersion",
		"apiVersion: v1\nkind: Pod\n":                                             "f:1: this object has no name",
		"apiVersion: v2\nname: web\nversion: 1.0.0\n":                             "f:1: this is a Helm chart",
		"resources: [a.yaml]\n":                                                   "f:1: this is a kustomization",
		"just text\n":                                                             "f:1: expected a Kubernetes object",
		cleanPod + cleanPod:                                                       `f:9: duplicate key "apiVersion", first set on line 1`,
		cleanPod + "\thostIPC: true\n":                                            "f:9: a tab is used",
		cleanPod + "\u00a0 hostIPC: true\n":                                       "f:9: this line has a non-breaking space",
		cleanPod + "  image: {{ .Values.x }}\n":                                   "f:9: this is an unrendered template",
		cleanPod + "{{- if .Values.x }}\n":                                        "f:9: this is an unrendered template",
		cleanPod + "  a: &a [*a]\n":                                               "f:9: the alias *a is inside its own anchor",
		cleanPod + "  a: \"caf\xe9\"\n":                                           "f:9: this line is not UTF-8",
		"---\n" + cleanPod + "  a: b: c\n":                                        "f:10: not valid YAML",
		"  kind: Pod\nspec: {hostPID: true}\n":                                    "not valid YAML",
		strings.Replace(cleanPod, "annotations: {", "labels: {version: 1, ", 1):   "f:1: metadata is malformed",
		strings.Replace(cleanPod, "name: web", "name: web\n  namespace: ../x", 1): `f:1: "../x" is not a valid namespace`,
	} {
		NewWithT(t).Expect(manifest.Read("f", []byte(text))).Error().To(MatchError(ContainSubstring(want)), text)
	}
}
