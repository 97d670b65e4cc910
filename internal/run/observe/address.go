package observe

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// PodAt returns the pod that has an address of its own, or nil.
func (w *Watcher) PodAt(address string) *corev1.Pod {
	for _, item := range w.workloads["Pod"].List() {
		pod, isPod := item.(*corev1.Pod)
		if isPod && pod.Status.PodIP == address && !pod.Spec.HostNetwork && pod.DeletionTimestamp == nil {
			return pod
		}
	}
	return nil
}

// WorkloadOf returns the name of a pod's top owner, and the labels that all its pods have, now and after an upgrade.
func (w *Watcher) WorkloadOf(pod *corev1.Pod) (id string, selector map[string]string) {
	var top metav1.Object = pod
	for w.hasBuiltInOwner(top) {
		owner := metav1.GetControllerOfNoCopy(top)
		if _, isWorkload := w.workloads[owner.Kind]; !isWorkload || w.find(owner.Kind, owner.UID) == nil {
			break
		}
		top = w.find(owner.Kind, owner.UID)
	}
	selector, _, _ = unstructured.NestedStringMap(objectOf(top).Body.Object, "spec", "selector", "matchLabels")
	// A Job's selector has its UID, which no other Job will have.
	if len(selector) == 0 || kindOf(top) == "Job" {
		selector = maps.Clone(pod.Labels)
		maps.DeleteFunc(selector, func(key, _ string) bool { return strings.HasSuffix(key, "controller-uid") })
	}
	return topOwnerID(top), selector
}
