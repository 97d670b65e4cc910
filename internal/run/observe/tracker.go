package observe

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

// Finding is how far one workload got.
type Finding struct {
	result.Workload
	Violations []violation.Violation
	// Pod is one of the workload's pods, if they were admitted.
	Pod *corev1.Pod
	// Pods are all that its current generation was seen to have.
	Pods []*corev1.Pod
	// Maker is the object that makes the pods. Resend is set if the server refused that itself, and repeats the request as a dry run.
	Maker  manifest.Object
	Resend func(context.Context) error
	// IsAdded is set for a workload that the case did not deploy itself, and IsUntouched for one that this step left alone.
	IsAdded, IsUntouched bool
	// IsDormant is set for a workload that is meant to have no pod now, such as one with zero replicas.
	IsDormant bool
	// IsHeard is set if the policy engines beside the API server were asked about its pods, whatever else refused them.
	IsHeard bool
	// IsRehearsed is set for one that was sent as a dry run, and so could not run. Described is the pod that was sent.
	IsRehearsed bool
	Described   *corev1.Pod
}

// tracker follows one workload. Until it has a state, Reason is what it is waiting for.
type tracker struct {
	Finding
	// kind and uid identify the object that makes the pods. It is judged only once the watch shows this generation.
	kind       string
	uid        types.UID
	generation int64
	// earlier is set for a workload from before this step.
	earlier        bool
	hasPlaceholder bool
	seen           map[types.UID]bool

	staleRefusals staleRefusals
	// Some refusals are temporary, such as a missing service account. These record when the first came, and how many there were.
	firstRefused time.Time
	refusals     int32
	// failing is what its containers have been seen to break.
	failing []violation.Violation
	// condition sums up its running pods, and has been the same since steadySince.
	condition   string
	steadySince time.Time
	// stopped says which container its node did not confirm in this condition.
	stopped string
	// pull is about its pods now, and pullingAt is when one was last seen to be pulling an image.
	pull      pullState
	pullingAt time.Time
	uptime
}

func (w *wait) newTracker(applied deploy.Applied) *tracker {
	t := &tracker{earlier: applied.Earlier, hasPlaceholder: applied.HasPlaceholder, seen: map[types.UID]bool{}}
	t.Workload.Workload = applied.Object.ID()
	t.Maker = applied.Object
	t.Resend = applied.Resend
	t.IsUntouched = applied.IsUntouched
	if applied.Refusal != "" {
		if !t.block(rules.FromRefusal(applied.Refusal, w.client.Version)) {
			t.State = result.Stuck
			t.Reason = applied.Refusal
		}
		return t
	}
	t.Maker.Body = applied.Stored.Body
	stored := applied.Stored.Body
	t.kind = stored.GetKind()
	t.uid = stored.GetUID()
	t.generation = stored.GetGeneration()
	if t.kind == "CronJob" {
		t.kind = "Job"
		t.uid = applied.TriggeredJob
		t.generation = 0
		if applied.Stored.IsSuspended() {
			t.markDormant("it is suspended")
		}
	}
	return t
}

// Dormant returns the finding for a workload that is meant to have no pod now.
func Dormant(workload manifest.Object, why string) Finding {
	finding := Finding{Workload: result.Workload{Workload: workload.ID()}, Maker: workload}
	finding.markDormant(why)
	return finding
}

func (f *Finding) markDormant(why string) {
	f.State = result.Stuck
	f.Reason = "it yields no pod, because " + why
	f.IsDormant = true
}

func (t *tracker) block(violations []violation.Violation) bool {
	if len(violations) > 0 {
		t.State = result.Blocked
		t.Reason = ""
		t.Violations = violation.On(t.Workload.Workload, violations)
	}
	return len(violations) > 0
}

// update sets a workload's state from the evidence so far. Ready can be lost again, and an operator may yet start an idle workload. Every
// other state is final.
func (w *wait) update(ctx context.Context, t *tracker) {
	if t.State != "" && t.State != result.Ready && !t.isIdleAddition() {
		return
	}
	t.State = ""
	t.IsDormant = false
	t.pull = notPulling
	workload := w.find(t.kind, t.uid)
	if workload == nil || workload.GetGeneration() < t.generation {
		t.Reason = "the server's watch does not show it"
		return
	}
	rollout := w.rolloutOf(workload, w.ignored)
	// The DaemonSet's controller may not yet know of the placeholder.
	if rollout.noPod != "" && (rollout.noPod != noNode || !t.hasPlaceholder) {
		t.markDormant(rollout.noPod)
		return
	}
	if w.Complete && t.kind == "Pod" {
		rollout.unfinished = "it has not completed"
	}
	wanted := rollout.toAdmit
	if w.Ready {
		wanted = rollout.toRun
	}
	if len(rollout.pods) > 0 {
		t.Pod = rollout.pods[0]
	}
	for _, pod := range rollout.pods {
		if !t.seen[pod.UID] {
			t.seen[pod.UID] = true
			t.Pods = append(t.Pods, pod)
		}
	}
	lacksPods := len(rollout.pods) < wanted && !rollout.completed
	switch {
	case lacksPods && w.explainMissingPods(ctx, t, rollout):
	case w.Ready:
		w.updateRunning(ctx, t, rollout)
	case lacksPods:
		t.Reason = fmt.Sprintf("%d of %d pods exist, and no controller has reported a refusal", len(rollout.pods), wanted)
	default:
		t.State = result.Admitted
		t.Reason = ""
	}
}

// explainMissingPods reports whether a controller has said why pods are missing.
func (w *wait) explainMissingPods(ctx context.Context, t *tracker, rollout rollout) bool {
	refusals := w.refusalsOf(rollout.creators)
	if t.earlier {
		refusals = t.staleRefusals.filter(refusals, w.Timeouts.Persist, func(stale []*corev1.Event) { w.endBackOff(ctx, stale) })
	}
	var count int32
	for _, event := range refusals {
		if t.block(rules.FromRefusal(event.Message, w.client.Version)) {
			t.Pod = nil
			return true
		}
		count += max(event.Count, 1)
	}
	// If pods exist and no new refusal has come, the old refusals no longer apply.
	if len(refusals) == 0 || count == t.refusals && len(rollout.pods) > 0 && w.Ready {
		return false
	}
	if t.firstRefused.IsZero() {
		t.firstRefused = time.Now()
	}
	t.Reason = refusals[len(refusals)-1].Message
	if rollout.gaveUp != "" {
		t.State = result.Stuck
		t.Reason = rollout.gaveUp + ": " + t.Reason
	}
	// The refusal is not temporary: the controller retried after Timeouts.Persist, and was refused again.
	if count > t.refusals && time.Since(t.firstRefused) >= w.Timeouts.Persist {
		t.State = result.Stuck
	}
	t.refusals = count
	return true
}
