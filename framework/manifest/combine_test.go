package manifest_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

func bundle(t *testing.T, namespace, text string) manifest.Bundle {
	objects, err := manifest.Read("f", []byte(text))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return manifest.Bundle{Objects: objects, Namespace: namespace}
}

func TestCombinePlacesObjects(t *testing.T) {
	g := NewWithT(t)
	objects, err := manifest.Combine(bundle(t, "app", `
{apiVersion: v1, kind: Pod, metadata: {name: a}}
---
{apiVersion: v1, kind: Pod, metadata: {generateName: b-, namespace: own}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: c, namespace: stray}}
---
{apiVersion: example.com/v1, kind: Wide, metadata: {name: d}}
`), bundle(t, "", `
{apiVersion: v1, kind: Pod, metadata: {name: a}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: wides.example.com}
spec: {group: example.com, scope: Cluster, names: {kind: Wide}}
`))
	g.Expect(err).NotTo(HaveOccurred())
	var ids []string
	for _, object := range objects {
		ids = append(ids, object.ID())
	}
	g.Expect(ids).To(Equal([]string{"app/Pod/a", "own/Pod/b-", "ClusterRole/c", "Wide/d", "default/Pod/a", "CustomResourceDefinition/wides.example.com"}))
}

func TestRepeatedObjects(t *testing.T) {
	g := NewWithT(t)
	pod := bundle(t, "app", cleanPod)
	g.Expect(manifest.Combine(pod, pod)).To(HaveLen(1))
	g.Expect(manifest.Combine(pod, bundle(t, "app", cleanPod+"  hostIPC: true\n"))).Error().To(MatchError(ContainSubstring("app/Pod/web is already defined")))

	objects, err := manifest.Combine(
		bundle(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {a: one, b: one}}}"),
		bundle(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: app, labels: {b: two}}}"),
	)
	g.Expect(objects, err).To(HaveExactElements(HaveField("Body.GetLabels()", map[string]string{"a": "one", "b": "two"})))
}

func TestRedactedLeavesNoSecretValue(t *testing.T) {
	g := NewWithT(t)
	object := bundle(t, "", `
apiVersion: v1
kind: Secret
metadata: {name: s, annotations: {kubectl.kubernetes.io/last-applied-configuration: planted}}
data: {key: planted}
stringData: {other: planted}
stringdata: planted
`).Objects[0]
	g.Expect(secret.Redacted(object).Body.MarshalJSON()).To(And(ContainSubstring(`"key":"REDACTED"`), Not(ContainSubstring("planted"))))
	g.Expect(object.Text("data", "key")).To(Equal("planted"))
}
