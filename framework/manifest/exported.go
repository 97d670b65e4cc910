package manifest

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// asNew makes the output of kubectl get fit to be created in another cluster. What a controller made for an owner in
// the same output is left out, since the controller will make it again. A pod that it would not make again stays.
func asNew(objects []Object) []Object {
	workloads := map[types.UID]Object{}
	for _, object := range objects {
		if object.Role() == Workload {
			workloads[object.Body.GetUID()] = object
		}
	}
	objects = slices.DeleteFunc(objects, func(object Object) bool {
		ref := metav1.GetControllerOf(object.Body)
		if ref == nil || ref.UID == "" || ref.UID == object.Body.GetUID() {
			return false
		}
		owner, isExported := workloads[ref.UID]
		return isExported && (object.GroupKind().String() != "Pod" || !differs(object, owner) && !isOutdated(owner, workloads))
	})
	for i, object := range objects {
		objects[i].Exported = object.Body.GetUID() != ""
		stripServerFields(object.Body)
	}
	return objects
}

// differs reports whether a pod has a container, or a hold on its node, that its owner's template lacks.
func differs(object, owner Object) bool {
	pod, podErr := object.Template()
	template, templateErr := owner.Template()
	if podErr != nil || templateErr != nil {
		return true
	}
	isPrivileged := func(c corev1.Container) bool {
		return c.SecurityContext != nil && c.SecurityContext.Privileged != nil && *c.SecurityContext.Privileged
	}
	written := slices.Concat(template.Spec.InitContainers, template.Spec.Containers)
	return pod.Spec.HostNetwork != template.Spec.HostNetwork || pod.Spec.HostPID != template.Spec.HostPID || pod.Spec.HostIPC != template.Spec.HostIPC ||
		slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(running corev1.Container) bool {
			return !slices.ContainsFunc(written, func(c corev1.Container) bool {
				return c.Name == running.Name && isPrivileged(c) == isPrivileged(running)
			})
		})
}

// isOutdated is true of a ReplicaSet or a Job whose own owner has another template by now, as in the middle of a rollout.
// Most rollouts change only an image, and their old pods would repeat every finding.
func isOutdated(owner Object, workloads map[types.UID]Object) bool {
	ref := metav1.GetControllerOf(owner.Body)
	if ref == nil || workloads[ref.UID].Body == nil {
		return false
	}
	own, ownErr := owner.Template()
	current, currentErr := workloads[ref.UID].Template()
	for _, containers := range [][]corev1.Container{own.Spec.InitContainers, own.Spec.Containers, current.Spec.InitContainers, current.Spec.Containers} {
		for i := range containers {
			containers[i].Image = ""
		}
	}
	return ownErr != nil || currentErr != nil || !reflect.DeepEqual(own.Spec, current.Spec)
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
		// The server sets these itself, and refuses a new pod that has them.
		for _, field := range []string{"nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers"} {
			unstructured.RemoveNestedField(body.Object, "spec", field)
		}
		unstructured.RemoveNestedField(body.Object, "metadata", "annotations", corev1.MirrorPodAnnotationKey)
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
