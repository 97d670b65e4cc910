// Package manifest reads Kubernetes objects exactly as they were written, and knows what their kinds mean.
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
	// Exported is set for one that was read from a cluster, and may refer to others that were left there.
	Exported bool `json:"exported,omitempty"`
	// Component is set for an object that is part of one.
	Component string `json:"component,omitempty"`
	// Static is set for a Pod that goes to a kubelet, and not to the API server.
	Static bool `json:"static,omitempty"`
	// Placed is set for one that was given its namespace, and names none where it is written.
	Placed bool `json:"-"`
	// Replaces are the earlier objects of the same name that differ from this one, and that no server gets to see.
	Replaces []Object `json:"-"`
}

// GroupKind is the object's kind, whatever its version.
func (o Object) GroupKind() schema.GroupKind {
	return o.Body.GroupVersionKind().GroupKind()
}

// ID is "namespace/Kind/name", or "Kind/name" outside a namespace. A generated name is given by its prefix.
func (o Object) ID() string {
	id := o.Body.GetKind() + "/" + cmp.Or(o.Body.GetName(), o.Body.GetGenerateName())
	if namespace := o.Body.GetNamespace(); namespace != "" {
		return namespace + "/" + id
	}
	return id
}

// Decode fills a struct with those of the object's fields that it has.
func Decode[T any](object Object) (typed T, _ error) {
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Body.Object, &typed)
	return typed, err
}

// Namespace returns the namespace that the object is in, or that it is.
func (o Object) Namespace() string {
	if o.Role() == Namespace {
		return o.Body.GetName()
	}
	return o.Body.GetNamespace()
}
