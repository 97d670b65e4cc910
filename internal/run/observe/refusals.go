package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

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

// freshness tells the refusals of this step from those of earlier ones, for a workload that an earlier step created.
//
// Events come late, so one that is recorded just after a fix can be about an attempt just before it. If a workload has
// been refused before, its controller is made to try again at once, which shows a fix. Only after a pause is what has
// been recorded set aside, and the controller made to try once more, which shows a refusal that still stands.
type freshness struct {
	checked   bool
	countFrom time.Time
	// stale has the count that each event had when it was set aside.
	stale map[types.UID]int32
}

func (f *freshness) filter(refusals []*corev1.Event, pause time.Duration, retry func([]*corev1.Event)) []*corev1.Event {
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

// endBackOff touches the objects whose controllers were refused, which makes them try again now.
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
