package observe

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// WorkloadOf returns the name of a pod's top owner, and what selects all its pods, now and after an upgrade.
func (w *Watcher) WorkloadOf(pod *corev1.Pod) (id string, selector metav1.LabelSelector) {
	var top metav1.Object = pod
	for w.hasBuiltInOwner(top) {
		owner := metav1.GetControllerOfNoCopy(top)
		if _, isWorkload := w.workloads[owner.Kind]; !isWorkload || w.find(owner.Kind, owner.UID) == nil {
			break
		}
		top = w.find(owner.Kind, owner.UID)
	}
	switch top := top.(type) {
	case *appsv1.Deployment:
		selector = *top.Spec.Selector
	case *appsv1.StatefulSet:
		selector = *top.Spec.Selector
	case *appsv1.DaemonSet:
		selector = *top.Spec.Selector
	case *appsv1.ReplicaSet:
		selector = *top.Spec.Selector
	default:
		selector.MatchLabels = maps.Clone(pod.Labels)
		// A Job's pods have its UID, which no other Job will have.
		maps.DeleteFunc(selector.MatchLabels, func(key, _ string) bool { return strings.HasSuffix(key, "controller-uid") })
	}
	return topOwnerID(top), selector
}
