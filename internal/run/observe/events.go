package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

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

// refusalsOf returns the controllers' reports of what they could not create, oldest first.
func (w *Watcher) refusalsOf(creators []types.UID) []*corev1.Event {
	var refusals []*corev1.Event
	for _, creator := range creators {
		for _, event := range lookUp[*corev1.Event](w.events, byParent, creator) {
			if event.Reason == "FailedCreate" || event.Reason == "ReplicaSetCreateError" {
				refusals = append(refusals, event)
			}
		}
	}
	sortEvents(refusals)
	return refusals
}

// staleRefusals separates this step's refusals from earlier ones, for a workload that an earlier step created. Events arrive late, so one
// recorded just after a fix can be about an attempt before it. So filter makes the controller retry at once, which shows a fix. After a
// pause it sets all recorded refusals aside and makes the controller retry again, which shows a refusal that still stands.
type staleRefusals struct {
	checked   bool
	countFrom time.Time
	// stale has the count that each event had when it was set aside.
	stale map[types.UID]int32
}

func (f *staleRefusals) filter(refusals []*corev1.Event, pause time.Duration, retry func([]*corev1.Event)) []*corev1.Event {
	if !f.checked && len(refusals) > 0 {
		f.countFrom = time.Now().Add(pause)
		retry(refusals)
	}
	f.checked = true
	if f.countFrom.IsZero() {
		return refusals
	}
	if time.Now().Before(f.countFrom) {
		return nil
	}
	if f.stale == nil {
		f.stale = map[types.UID]int32{}
		for _, event := range refusals {
			f.stale[event.UID] = event.Count
		}
		retry(refusals)
	}
	return slices.DeleteFunc(refusals, func(event *corev1.Event) bool {
		count, known := f.stale[event.UID]
		return known && event.Count <= count
	})
}

// endBackOff annotates the objects whose controllers were refused, which makes the controllers retry now.
func (w *Watcher) endBackOff(ctx context.Context, refusals []*corev1.Event) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"gauntlet/retried":%q}}}`, time.Now().Format(time.RFC3339Nano))
	touched := map[types.UID]bool{}
	for _, event := range refusals {
		about := event.InvolvedObject
		if !touched[about.UID] {
			touched[about.UID] = true
			resource := about.GroupVersionKind().GroupVersion().WithResource(resourceOf(about.Kind))
			// If this fails, the controller tries again in its own time.
			_, _ = w.client.Metadata.Resource(resource).Namespace(about.Namespace).Patch(ctx, about.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		}
	}
}
