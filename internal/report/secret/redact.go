package secret

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Redacted returns the object fit to be written to an artifact: a Secret keeps its keys and loses its values.
func Redacted(o manifest.Object) manifest.Object {
	if o.GroupKind().String() != "Secret" {
		return o
	}
	o.Body = o.Body.DeepCopy()
	// kubectl apply keeps a copy of the whole object there.
	unstructured.RemoveNestedField(o.Body.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	for field := range o.Body.Object {
		if field != "apiVersion" && field != "kind" && field != "metadata" && field != "type" && field != "immutable" {
			o.Body.Object[field] = redact(o.Body.Object[field])
		}
	}
	return o
}

func redact(value any) any {
	const redacted = "REDACTED"
	entries, isMapping := value.(map[string]any)
	if !isMapping {
		return redacted
	}
	for key := range entries {
		entries[key] = redacted
	}
	return entries
}
