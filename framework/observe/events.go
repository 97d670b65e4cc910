package observe

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
)

// Events returns the events about the applied objects and all that descends from them, oldest first.
func (w *Watcher) Events(applied []deploy.Applied) []*corev1.Event {
	var queue []types.UID
	for _, one := range applied {
		if one.Stored.Body != nil {
			queue = append(queue, one.Stored.Body.GetUID())
		}
	}
	var events []*corev1.Event
	seen := map[types.UID]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		uid := queue[0]
		if seen[uid] {
			continue
		}
		seen[uid] = true
		events = append(events, lookUp[*corev1.Event](w.events, byParent, uid)...)
		for _, children := range []cache.Indexer{w.replicaSets, w.jobs, w.pods} {
			for _, child := range lookUp[metav1.Object](children, byParent, uid) {
				queue = append(queue, child.GetUID())
			}
		}
	}
	sortEvents(events)
	return events
}
