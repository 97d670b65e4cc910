package observe

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// family is all that descends from a workload.
type family struct {
	pods []*corev1.Pod
	// refusals are the controllers' reports of what they could not create, oldest first.
	refusals []*corev1.Event
	// gaveUp is why a Job's controller will create no more pods.
	gaveUp string
}

// familyOf follows the owner chain down from a workload. It leaves out what the case itself created: a controller
// that adopts a matching pod has not shown that its own template is admitted.
func (w *Watcher) familyOf(top types.UID, deployed map[types.UID]bool) family {
	owners := []types.UID{top}
	for _, middle := range slices.Concat(lookUp[metav1.Object](w.replicaSets, byParent, top), lookUp[metav1.Object](w.jobs, byParent, top)) {
		if !deployed[middle.GetUID()] {
			owners = append(owners, middle.GetUID())
		}
	}
	found := family{pods: lookUp[*corev1.Pod](w.pods, byUID, top)}
	for _, owner := range owners {
		for _, job := range lookUp[*batchv1.Job](w.jobs, byUID, owner) {
			for _, condition := range job.Status.Conditions {
				if condition.Type == batchv1.JobFailed && condition.Status == corev1.ConditionTrue {
					found.gaveUp = condition.Message
				}
			}
		}
		for _, pod := range lookUp[*corev1.Pod](w.pods, byParent, owner) {
			if !deployed[pod.UID] {
				found.pods = append(found.pods, pod)
			}
		}
		for _, event := range lookUp[*corev1.Event](w.events, byParent, owner) {
			if event.Reason == "FailedCreate" || event.Reason == "ReplicaSetCreateError" {
				found.refusals = append(found.refusals, event)
			}
		}
	}
	sortEvents(found.refusals)
	return found
}

// sortEvents puts events in order. Timestamps have whole seconds only, and a name ends in the nanosecond.
func sortEvents(events []*corev1.Event) {
	slices.SortFunc(events, func(a, b *corev1.Event) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
