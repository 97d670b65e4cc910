package kube

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// ControlPrefix starts the name of every namespace that is made for a control.
const ControlPrefix = "gauntlet-control-"

// FencePrefix starts the name of an object that is made to see when the server has taken in those before it.
const FencePrefix = "gauntlet-fence-"

// OwnerLabel has the name of the run that made an object, on a cluster that is not the run's own.
const OwnerLabel = "gauntlet/owner"

// markAnnotation tells the object that was marked from one to which a controller has copied its labels.
const markAnnotation = "gauntlet/object"

// Mark labels an object that is about to be created, if the client has an Owner.
func (c *Client) Mark(kind string, object metav1.Object) {
	if c.Owner != "" {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{OwnerLabel: c.Owner}))
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{markAnnotation: markOf(kind, object)}))
	}
}

// Owns reports whether the object was created with this client's mark.
func (c *Client) Owns(kind string, object metav1.Object) bool {
	return c.Owner != "" && object.GetLabels()[OwnerLabel] == c.Owner && object.GetAnnotations()[markAnnotation] == markOf(kind, object)
}

func markOf(kind string, object metav1.Object) string {
	return kind + "/" + cmp.Or(object.GetGenerateName(), object.GetName())
}
