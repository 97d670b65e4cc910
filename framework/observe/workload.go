package observe

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Finding is how far one workload got.
type Finding struct {
	result.Workload
	Violations []violation.Violation
	// Pod is one of an admitted workload's pods.
	Pod *corev1.Pod
}

// tracker follows one workload until it has a state. Until then, Reason is what it is waiting for.
type tracker struct {
	Finding
	applied deploy.Applied
	wanted  int

	// A refusal that is no violation may be passing. These record when one first came, and how many have.
	firstRefused time.Time
	refusals     int32
}

func (w *Watcher) track(applied deploy.Applied) *tracker {
	t := &tracker{applied: applied}
	t.Workload.Workload = applied.Object.ID()
	if applied.Refusal != "" {
		if !t.block(violation.FromRefusal(applied.Refusal, w.client.Version)) {
			t.State, t.Reason = result.Stuck, applied.Refusal
		}
		return t
	}
	var whyNone string
	if t.wanted, whyNone = podsWanted(applied.Stored); t.wanted == 0 {
		t.State, t.Reason = result.Stuck, "it yields no pod, because "+whyNone
	}
	return t
}

func (t *tracker) block(violations []violation.Violation) bool {
	if len(violations) > 0 {
		t.State, t.Reason, t.Violations = result.Blocked, "", violation.On(t.Workload.Workload, violations)
	}
	return len(violations) > 0
}

// update looks at the evidence so far.
func (w *Watcher) update(t *tracker, deployed map[types.UID]bool, persist time.Duration) {
	uid := t.applied.Stored.Body.GetUID()
	family := w.familyOf(uid, deployed)
	for _, event := range family.refusals {
		if t.block(violation.FromRefusal(event.Message, w.client.Version)) {
			return
		}
	}
	switch {
	case len(family.pods) >= t.wanted:
		t.State, t.Reason, t.Pod = result.Admitted, "", family.pods[0]
	case len(family.refusals) > 0:
		t.noteRefusals(family.refusals, persist)
		if family.gaveUp != "" {
			t.State, t.Reason = result.Stuck, family.gaveUp+": "+t.Reason
		}
	case !t.applied.HasPlaceholder && w.selectsNoNode(uid):
		t.State, t.Reason = result.Stuck, "it yields no pod, because no node meets its selector and affinity"
	default:
		t.Reason = fmt.Sprintf("%d of %d pods exist, and no controller has reported a refusal", len(family.pods), t.wanted)
	}
}

// noteRefusals calls the workload stuck once its controller has tried again, late enough, and been refused again.
func (t *tracker) noteRefusals(events []*corev1.Event, persist time.Duration) {
	var refusals int32
	for _, event := range events {
		refusals += max(event.Count, 1)
	}
	if t.firstRefused.IsZero() {
		t.firstRefused = time.Now()
	}
	if refusals > t.refusals && time.Since(t.firstRefused) >= persist {
		t.State = result.Stuck
	}
	t.refusals, t.Reason = refusals, events[len(events)-1].Message
}

func (w *Watcher) selectsNoNode(uid types.UID) bool {
	for _, daemonSet := range lookUp[*appsv1.DaemonSet](w.daemonSets, byUID, uid) {
		return daemonSet.Status.ObservedGeneration >= daemonSet.Generation && daemonSet.Status.DesiredNumberScheduled == 0
	}
	return false
}
