package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ControlPrefix starts the name of every namespace that is made for a control.
const ControlPrefix = "gauntlet-control-"

// FencePrefix starts the name of a fence: an object created after others, whose effect shows that the server has loaded them all.
const FencePrefix = "gauntlet-fence-"

// OwnerLabel has the name of the run that made an object, on a cluster that is not the run's own.
const OwnerLabel = "gauntlet/owner"

// markAnnotation has the marked object's kind and name. Controllers copy labels to what they create, so the label alone is not enough.
const markAnnotation = "gauntlet/object"

// Mark labels an object that is about to be created, if the client has an Owner.
func (c *Client) Mark(kind string, object metav1.Object) {
	if c.Owner != "" {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{OwnerLabel: c.Owner}))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{markAnnotation: markValue(kind, object)}))
	}
}

// Owns reports whether the object was created with this client's mark.
func (c *Client) Owns(kind string, object metav1.Object) bool {
	return c.Owner != "" && object.GetLabels()[OwnerLabel] == c.Owner && object.GetAnnotations()[markAnnotation] == markValue(kind, object)
}

func markValue(kind string, object metav1.Object) string {
	return kind + "/" + cmp.Or(object.GetGenerateName(), object.GetName())
}
