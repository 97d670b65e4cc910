// Package manifest reads Kubernetes objects exactly as they were written, and says what their kinds mean for a test.
//
// [Read] parses a YAML or JSON file. [Combine] gives the objects their namespaces, and returns the list that a step deploys.
package manifest

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is one Kubernetes object. It stays unstructured so that the server sees every field, known here or not.
type Object struct {
	Body *unstructured.Unstructured `json:"body"`
	// Origin is the file and line where the object was written.
	Origin string `json:"origin"`
	// File is the manifest, or the folder of the chart or kustomization, that it comes from.
	File string `json:"file,omitempty"`
	// Exported is set if the object was read from a cluster. It may refer to objects that were not exported with it.
	Exported bool `json:"exported,omitempty"`
	// Component names the product that the object is part of, if any.
	Component string `json:"component,omitempty"`
	// Static is set for a Pod that goes to a kubelet, and not to the API server.
	Static bool `json:"static,omitempty"`
	// Placed is set if the manifest names no namespace and gauntlet chose one.
	Placed bool `json:"-"`
	// Replaces are the earlier, different objects of the same name. They are never sent to a cluster.
	Replaces []Object `json:"-"`
}

// GroupKind is the object's kind, whatever its version.
func (o Object) GroupKind() schema.GroupKind {
	return o.Body.GroupVersionKind().GroupKind()
}

// ID is "namespace/Kind/name", or "Kind/name" outside a namespace. A generated name is given by its prefix.
func (o Object) ID() string {
	return Ref{Namespace: o.Body.GetNamespace(), Kind: o.Body.GetKind(), Name: cmp.Or(o.Body.GetName(), o.Body.GetGenerateName())}.String()
}

// Decode converts an object to a typed struct, ignoring the fields that the struct lacks.
func Decode[T any](object Object) (typed T, _ error) {
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Body.Object, &typed)
	return typed, err
}

// Namespace returns the object's namespace or, for a Namespace, its name.
func (o Object) Namespace() string {
	if o.Role() == Namespace {
		return o.Body.GetName()
	}
	return o.Body.GetNamespace()
}

// Text returns a string field, or "" if there is none.
func (o Object) Text(path ...string) string {
	text, _, _ := unstructured.NestedString(o.Body.Object, path...)
	return text
}
