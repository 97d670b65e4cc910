package observe

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

// Evidence returns the events, oldest first, and the pods of the applied objects, of the workloads that were added in
// the scope, and of all that descends from them.
func (w *Watcher) Evidence(applied []deploy.Applied, scope Scope) (events []*corev1.Event, pods []*corev1.Pod) {
	var queue []types.UID
	for _, one := range applied {
		if one.Stored.Body != nil {
			// The events of a static pod are about the UID that its kubelet gave it.
			queue = append(queue, one.Stored.Body.GetUID(), kube.KubeletUID(one.Stored.Body))
		}
	}
	for _, workload := range w.added(scope) {
		queue = append(queue, workload.GetUID())
	}
	seen := map[types.UID]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		uid := queue[0]
		if seen[uid] {
			continue
		}
		seen[uid] = true
		events = append(events, lookUp[*corev1.Event](w.events, byParent, uid)...)
		pods = append(pods, lookUp[*corev1.Pod](w.workloads["Pod"], byUID, uid)...)
		for _, children := range w.workloads {
			for _, child := range lookUp[metav1.Object](children, byParent, uid) {
				queue = append(queue, child.GetUID())
			}
		}
	}
	sortEvents(events)
	return events, pods
}

// sortEvents puts events in order. Timestamps have whole seconds only, and a name ends in the nanosecond.
func sortEvents(events []*corev1.Event) {
	slices.SortFunc(events, func(a, b *corev1.Event) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}
