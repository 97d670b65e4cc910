package manifest

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// asNew makes the output of kubectl get fit to be created in another cluster. What a controller made for an owner in
// the same output is left out, since the controller will make it again.
func asNew(objects []Object) []Object {
	exported := map[types.UID]bool{}
	for _, object := range objects {
		exported[object.Body.GetUID()] = object.Role() == Workload
	}
	objects = slices.DeleteFunc(objects, func(object Object) bool {
		owner := metav1.GetControllerOf(object.Body)
		return owner != nil && owner.UID != "" && owner.UID != object.Body.GetUID() && exported[owner.UID]
	})
	for _, object := range objects {
		stripServerFields(object.Body)
	}
	return objects
}

func stripServerFields(body *unstructured.Unstructured) {
	exported := body.GetUID() != ""
	delete(body.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "selfLink", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences",
	} {
		unstructured.RemoveNestedField(body.Object, "metadata", field)
	}
	if !exported {
		return
	}
	object := Object{Body: body}
	switch object.GroupKind().String() {
	case "Service":
		if object.Text("spec", "clusterIP") != "None" {
			unstructured.RemoveNestedField(body.Object, "spec", "clusterIP")
			unstructured.RemoveNestedField(body.Object, "spec", "clusterIPs")
		}
	case "Pod":
		unstructured.RemoveNestedField(body.Object, "spec", "nodeName")
	case "Job.batch":
		stripGeneratedSelector(body)
	}
}

// stripGeneratedSelector removes the labels that tie a Job to its old UID.
func stripGeneratedSelector(job *unstructured.Unstructured) {
	if manual, _, _ := unstructured.NestedBool(job.Object, "spec", "manualSelector"); manual {
		return
	}
	unstructured.RemoveNestedField(job.Object, "spec", "selector")
	for _, label := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
		unstructured.RemoveNestedField(job.Object, "metadata", "labels", label)
		unstructured.RemoveNestedField(job.Object, "spec", "template", "metadata", "labels", label)
	}
}
