package policies_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func policy(kind, name, spec string) string {
	return "apiVersion: kyverno.io/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: {" + spec + "}\n"
}

const chartFile = "apiVersion: v2\nname: c\nversion: 1.0.0\n"

func TestNoPolicyOfAFolderIsLeftOut(t *testing.T) {
	g := NewWithT(t)
	dir := testenv.WriteFiles(t, map[string]string{
		"saved.yaml":      "\ufeff" + strings.ReplaceAll(policy("ClusterPolicy", "saved", ""), "\n", "\r\n"),
		"in-no-place.txt": policy("Policy", "placed", ""),
		"typo.yaml":       policy("Clusterpolicy", "typo", ""),
		"dump.json": `{"apiVersion": "v1", "kind": "List", "items": [
			{"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "dumped", "uid": "1"}, "status": {}},
			{"apiVersion": "kyverno.io/v2", "kind": "UpdateRequest", "metadata": {"name": "own"}}]}`,
		"k/kustomization.yaml": "namePrefix: k-\nresources: [listed.yaml]",
		"k/listed.yaml":        policy("ClusterPolicy", "listed", ""),
		"k/unlisted.yaml":      policy("ClusterPolicy", "unlisted", ""),
		"c/Chart.yaml":         chartFile,
		"c/templates/a.yaml":   `{{ if .Capabilities.APIVersions.Has "kyverno.io/v1" }}` + "\n" + policy("ClusterPolicy", "{{ .Values.name }} ", "") + "{{ end }}",
		"example.yaml":         "{apiVersion: v1, kind: Pod, metadata: {name: example}}",
		"update.yaml":          "apiVersion: admission.k8s.io/v1\nkind: AdmissionReview\nspec: {}\n",
		".tests/other.yaml":    policy("ClusterPolicy", "saved", "background: false"),
	})
	reader := policies.Reader{Kubernetes: release.V(1, 34, 3), Namespace: "app", Values: []json.RawMessage{[]byte(`{"name": "valued"}`)}}
	objects, err := reader.ReadAll([]string{dir})
	g.Expect(err).NotTo(HaveOccurred())

	var found []string
	for _, object := range objects {
		found = append(found, strings.Replace(product.Identity(object), ".kyverno.io", "", 1))
	}
	g.Expect(found).To(ConsistOf(
		"ClusterPolicy/saved", "Policy/app/placed", "Clusterpolicy/typo", "ClusterPolicy/dumped", "ClusterPolicy/k-listed", "ClusterPolicy/unlisted", "ClusterPolicy/valued"))
}

func TestWhatWouldHaveNoEffectIsAnError(t *testing.T) {
	for fault, other := range map[string]string{
		"is already defined, differently": strings.Replace(policy("ClusterPolicy", "a", "background: false"), "name: a", "name: a, namespace: x", 1),
		"not valid YAML":                  policy("ClusterPolicy", "b", "[") + "---\napiVersion: cli.kyverno.io/v1alpha1\nkind: Test\n",
		"is no policy that gauntlet can":  "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}, webhooks: [{name: a.example}]}",
		"would have no effect":            "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: v}}",
	} {
		dir := testenv.WriteFiles(t, map[string]string{"a.yaml": policy("ClusterPolicy", "a", ""), "b.yaml": other})
		reader := policies.Reader{Kubernetes: release.V(1, 34, 3)}
		NewWithT(t).Expect(reader.ReadAll([]string{dir})).Error().To(MatchError(ContainSubstring(fault)))
	}
	reader := policies.Reader{Values: []json.RawMessage{[]byte("{}")}}
	NewWithT(t).Expect(reader.ReadAll([]string{testenv.WriteFiles(t, map[string]string{"a.yaml": policy("ClusterPolicy", "a", "")})})).Error().
		To(MatchError(ContainSubstring("no such chart")))
}
