package manifest

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// prepareExport makes the output of kubectl get fit to be created in another cluster. It drops the objects whose controller is in the
// same output, since that will create them again. It keeps a pod that the controller would create differently.
func prepareExport(objects []Object) []Object {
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
		return isExported && (object.GroupKind().String() != "Pod" || !departsFromTemplate(object, owner) && !isOutdated(owner, workloads))
	})
	for i, object := range objects {
		objects[i].Exported = object.Body.GetUID() != ""
		stripServerFields(objects[i])
	}
	return objects
}

// departsFromTemplate reports whether a pod has an extra container, or other host namespaces or privileges, than its owner's template.
func departsFromTemplate(object, owner Object) bool {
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

// isOutdated reports whether a ReplicaSet or a Job has an older template than its own owner, as during a rollout. It ignores images: most
// rollouts change only those, and their old pods would repeat every finding.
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

func stripServerFields(object Object) {
	body := object.Body
	delete(body.Object, "status")
	for _, field := range []string{
		"uid", "resourceVersion", "generation", "selfLink", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences",
	} {
		unstructured.RemoveNestedField(body.Object, "metadata", field)
	}
	if !object.Exported {
		return
	}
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
