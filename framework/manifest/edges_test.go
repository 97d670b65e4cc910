package manifest_test

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
)

func objectsOf(t *testing.T, documents ...string) []manifest.Object {
	objects, err := manifest.Read("f", []byte(strings.Join(documents, "\n---\n")))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return objects
}

func asJSON(object manifest.Object) string {
	text, _ := json.Marshal(object.Body)
	return string(text)
}

func TestAnExportLosesOnlyWhatItsClusterGaveIt(t *testing.T) {
	for text, isKept := range map[string]bool{
		"{apiVersion: v1, kind: Service, metadata: {name: a, uid: u}, spec: {clusterIP: KEPT}}":                               false,
		"{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: KEPT}}":                                       true,
		"{apiVersion: v1, kind: Service, metadata: {name: a, uid: u}, spec: {clusterIP: None, clusterIPs: [KEPT]}}":           true,
		"{apiVersion: batch/v1, kind: Job, metadata: {name: a, uid: u}, spec: {selector: KEPT}}":                              false,
		"{apiVersion: batch/v1, kind: Job, metadata: {name: a, uid: u}, spec: {selector: KEPT, manualSelector: true}}":        true,
		"{apiVersion: v1, kind: Pod, metadata: {name: KEPT, uid: u, ownerReferences: [{uid: u, controller: true}]}}":          true,
		"{apiVersion: v1, kind: Pod, metadata: {name: KEPT, uid: u, ownerReferences: [{uid: operators, controller: true}]}}":  true,
		"{apiVersion: v1, kind: Pod, metadata: {name: KEPT, uid: u, ownerReferences: [{controller: true}]}}":                  true,
		"{apiVersion: example.com/v1, kind: Menu, metadata: {name: a}, items: [KEPT], resources: [a], name: a, version: '1'}": true,
		"{apiVersion: example.com/v1, kind: AllowList, metadata: {name: KEPT}}":                                               true,
		"{apiVersion: v1, kind: PodList, items: [{apiVersion: v1, kind: KEPT, metadata: {name: a}}]}":                         true,
	} {
		objects := objectsOf(t, text, "{apiVersion: example.com/v1, kind: Operated, metadata: {name: o, uid: operators}}", "{apiVersion: v1, kind: Pod, metadata: {name: p}}")
		NewWithT(t).Expect(objects).To(HaveLen(3), text)
		NewWithT(t).Expect(strings.Contains(asJSON(objects[0]), "KEPT")).To(Equal(isKept), text)
	}
}

func TestRarerMistakesInAManifest(t *testing.T) {
	for text, want := range map[string]string{
		"{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization}": "this is a kustomization",
		"{apiVersion: v1, kind: List, items: [{metadata: {name: a}}]}":       "this object has no kind",
		"{apiVersion: v1, kind: PodList, items: [text]}":                     "expected a Kubernetes object",
		"{apiVersion: v1, kind: Namespace, metadata: {name: A}}":             "not a valid namespace",
		"{apiVersion: v1, kind: List, items: text}":                          "the items of a List must be a list",
		"{name: a}":    "this object has no kind",
		"{version: a}": "this object has no kind",
	} {
		NewWithT(t).Expect(manifest.Read("f", []byte(text))).Error().To(MatchError(ContainSubstring(want)), text)
	}
}

func TestOnlyADefinitionOfItsOwnKindTakesAnObjectOutOfNamespaces(t *testing.T) {
	definition := func(kind, spec string) string {
		return "{apiVersion: apiextensions.k8s.io/v1, kind: " + kind + ", metadata: {name: d}, spec: " + spec + "}"
	}
	for text, want := range map[string]string{
		definition("CustomResourceDefinition", "{group: a.io, names: {kind: A}, scope: Cluster}"):    "A/x",
		definition("CustomResourceDefinition", "{group: a.io, names: {kind: A}, scope: Namespaced}"): "app/A/x",
		definition("CustomResourceDefinition", "{group: b.io, names: {kind: A}, scope: Cluster}"):    "app/A/x",
		definition("CustomResourceDefinition", "{group: a.io, names: {kind: B}, scope: Cluster}"):    "app/A/x",
		definition("Other", "{group: a.io, names: {kind: A}, scope: Cluster}"):                       "app/A/x",
	} {
		NewWithT(t).Expect(manifest.Place(objectsOf(t, "{apiVersion: a.io/v1, kind: A, metadata: {name: x}}", text), "app")[0].ID()).To(Equal(want), text)
	}
}

func TestGeneratedNamesAreNoRepeatsAndOnlyANamespaceAddsLabels(t *testing.T) {
	const generated = "{apiVersion: v1, kind: Pod, metadata: {generateName: a, namespace: own}}"
	combined, err := manifest.Combine(manifest.Bundle{Objects: objectsOf(t, generated, generated,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {old: a}}}", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: own}}", "{apiVersion: v1, kind: Namespace, metadata: {name: own, labels: {new: a}}}")})
	NewWithT(t).Expect(combined, err).To(HaveExactElements(
		HaveField("Placed", false), HaveField("Namespace()", "own"), And(HaveField("Placed", true), HaveField("Body.GetLabels()", BeEmpty())), HaveField("Body.GetLabels()", HaveKey("new"))))
	NewWithT(t).Expect(manifest.Place(combined, "other")[2].Placed).To(BeTrue())
}

func TestAPatchNamesOnlyItsOwnObject(t *testing.T) {
	objects := objectsOf(t, "{apiVersion: a.io/v1, kind: A, metadata: {name: x, namespace: app}}", "{apiVersion: a.io/v1, kind: A, metadata: {name: x}}")
	for text, want := range map[string][2]bool{
		"A/x": {true, true}, "app/A.a.io/x": {true, true}, "other/A/x": {false, true}, "app/A.b.io/x": {false, false}, "app/B/x": {false, false},
	} {
		ref, err := manifest.ParseRef(text)
		NewWithT(t).Expect([2]bool{manifest.Patch{Object: ref}.Targets(objects[0]), manifest.Patch{Object: ref}.Targets(objects[1])}, err).To(Equal(want), text)
	}
	NewWithT(t).Expect(manifest.Ref{Namespace: "app", Kind: "A", Name: "x"}.String()).To(Equal("app/A/x"))
}

func TestAParameterIsWhatABindingOfItsPolicyRefersTo(t *testing.T) {
	g := NewWithT(t)
	const prefix = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy"
	const policy = prefix + ", metadata: {name: p}, spec: {paramKind: {kind: ConfigMap}}}"
	const fields = ", metadata: {name: c, namespace: app, labels: {a: b}}}"
	for spec, want := range map[string]bool{
		"policyName: p, paramRef: {name: c}":                         true,
		"policyName: p, paramRef: {selector: {matchLabels: {a: b}}}": true,
		"policyName: p, paramRef: {selector: {matchLabels: {a: c}}}": false,
		"policyName: p, paramRef: {name: c, namespace: other}":       false,
		"policyName: p, paramRef: {name: d}":                         false,
		"policyName: p":                                              false,
		"policyName: q, paramRef: {name: c}":                         false,
	} {
		objects := objectsOf(t, policy, prefix+"Binding, metadata: {name: b}, spec: {"+spec+"}}", "{apiVersion: v1, kind: ConfigMap"+fields, "{apiVersion: v1, kind: Secret"+fields)
		g.Expect(vap.IsParameter(objects[2], objects[:2])).To(Equal(want), spec)
		g.Expect(vap.IsParameter(objects[3], objects[:2])).To(BeFalse(), spec)
		isBound := strings.HasPrefix(spec, "policyName: p")
		g.Expect([]bool{vap.IsPaired(objects[0], objects), vap.IsPaired(objects[1], objects)}).To(HaveEach(isBound), spec)
	}
}

func TestOnlyASecretsValuesAreRedacted(t *testing.T) {
	const fields = ", metadata: {name: s}, type: Opaque, immutable: true, data: {a: b}, stringData: text}"
	objects := objectsOf(t, "{apiVersion: v1, kind: Secret"+fields, "{apiVersion: v1, kind: ConfigMap"+fields)
	NewWithT(t).Expect(asJSON(secret.Redacted(objects[0]))).To(MatchJSON(
		`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}, "type": "Opaque", "immutable": true, "data": {"a": "REDACTED"}, "stringData": "REDACTED"}`))
	NewWithT(t).Expect(secret.Redacted(objects[1])).To(Equal(objects[1]))
}

func TestOnlyAStatefulSetClaimsAndOnlyByItsOwnName(t *testing.T) {
	const fields = ", metadata: {name: web}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}"
	objects := objectsOf(t, "{apiVersion: apps/v1, kind: StatefulSet"+fields, "{apiVersion: apps/v1, kind: Deployment"+fields)
	for name, want := range map[string]bool{"data-web-0": true, "0": false, "data-web-other-0": false} {
		NewWithT(t).Expect([]bool{objects[0].Claims(name), objects[1].Claims(name)}).To(HaveExactElements(want, false), name)
	}
}

func TestAListWithNoItemsIsEmpty(t *testing.T) {
	NewWithT(t).Expect(objectsOf(t, "{apiVersion: v1, kind: List, items: null}", "{apiVersion: v1, kind: Namespace, metadata: {name: own}}")).To(
		ConsistOf(HaveField("Namespace()", "own")))
}

func TestAPatchCanBeAListOfOperationsAndReachesThePod(t *testing.T) {
	g := NewWithT(t)
	patch := manifest.Patch{Object: manifest.Ref{Kind: "Job", Name: "j"}, Content: []byte(`[{"op": "add", "path": "/spec/template/spec/hostPID", "value": true}]`)}
	patched, err := patch.Apply(objectsOf(t, "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {}}}}"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(patched[0].Template()).To(HaveField("Spec.HostPID", true))
}

func TestOnlyABindingBindsAndOnlyAPolicy(t *testing.T) {
	object := func(group, kind string) string {
		return "{apiVersion: " + group + "/v1, kind: " + kind + ", metadata: {name: p}, spec: {policyName: p}}"
	}
	const group, kind = "admissionregistration.k8s.io", "ValidatingAdmissionPolicy"
	objects := objectsOf(t, object(group, kind+"Binding"), object(group, kind), object("a.io", kind), object(group, "MutatingAdmissionPolicyBinding"))
	binding := objects[0]
	policy := objects[1]
	g := NewWithT(t)
	g.Expect([]bool{vap.Binds(binding, policy), vap.Binds(binding, binding)}).To(HaveExactElements(true, false))
	for _, other := range objects[2:] {
		g.Expect([]bool{vap.Binds(other, policy), vap.Binds(binding, other)}).To(HaveEach(false), other.ID())
	}
}
