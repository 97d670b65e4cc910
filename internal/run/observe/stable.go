package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// Stable says since when each set of pods has been ready, so that a later step need not watch the same pods all over again.
type Stable map[string]time.Time

// uptime is what a tracker knows of pods that have been ready.
type uptime struct {
	// readyRuns has the IDs of the containers that were seen running in a ready pod.
	readyRuns map[string]bool
	// crashed says which of them ended first.
	crashed string
	// stableAt is when the pods will have stayed up for long enough. It is zero unless they are all ready.
	stableAt time.Time
	// probeFailures counts the failed liveness probes, of which the last was seen at probeFailed.
	probeFailures int32
	probeFailed   time.Time
}

// updateReady makes a workload ready once its pods have stayed up for long enough, and have got past their first liveness probes.
func (w *wait) updateReady(ctx context.Context, t *tracker, pods []*corev1.Pod, condition string) {
	if w.Stable[condition].IsZero() {
		w.Stable[condition] = time.Now()
	}
	t.isSteady(condition, 0)
	firstProbe, nextProbe := livenessTimes(pods)
	if failures := w.countProbeFailures(pods); failures > t.probeFailures {
		t.probeFailures = failures
		t.probeFailed = time.Now()
	}
	t.stableAt = slices.MaxFunc([]time.Time{
		w.Stable[condition].Add(max(w.Timeouts.StableFor, firstProbe)),
		// This step may yet kill a pod that was stable before it.
		t.steadySince.Add(min(w.Timeouts.StableFor, w.Timeouts.Steady)),
		t.probeFailed.Add(nextProbe),
	}, time.Time.Compare)
	if w.SkipStability || !time.Now().Before(t.stableAt) && w.confirm(ctx, t, pods) {
		t.State = result.Ready
		t.Reason = ""
		t.failing = nil
		return
	}
	t.Reason = cmp.Or(t.stopped, "its pods are ready, but have not stayed so for "+w.Timeouts.StableFor.String()+" and past their liveness probes")
}

// livenessTimes returns how long it takes until every container has had its first liveness probe, and from one probe to the next.
func livenessTimes(pods []*corev1.Pod) (first, next time.Duration) {
	// The event of a failed probe takes a moment to arrive.
	const lag = 2 * time.Second
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			if probe := container.LivenessProbe; probe != nil {
				round := time.Duration(probe.PeriodSeconds+probe.TimeoutSeconds)*time.Second + lag
				first = max(first, time.Duration(probe.InitialDelaySeconds)*time.Second+round)
				next = max(next, round)
			}
		}
	}
	return first, next
}

func (w *wait) countProbeFailures(pods []*corev1.Pod) (count int32) {
	for _, pod := range pods {
		for _, event := range lookUp[*corev1.Event](w.events, byParent, kube.KubeletUID(pod)) {
			if event.Reason == "Unhealthy" && strings.HasPrefix(event.Message, "Liveness probe") {
				count += max(event.Count, 1)
			}
		}
	}
	return count
}

// lastStableAt is when the last of the undecided workloads will have stayed up for long enough.
func (w *wait) lastStableAt() (last time.Time) {
	for _, t := range w.trackers {
		if t.State == "" && t.stableAt.After(last) {
			last = t.stableAt
		}
	}
	return last
}

// endOnCrash reports whether a container that had been up in a ready pod has ended, or is being killed. That decides the workload.
// One that fails as it starts is left to try again, since it may be waiting for something.
func (w *wait) endOnCrash(ctx context.Context, t *tracker, pods []*corev1.Pod) bool {
	if t.kind == "Job" || w.Complete {
		return false
	}
	var reasons []string
	for _, pod := range pods {
		t.noteReadyRuns(pod)
		for _, status := range kube.ContainerStatuses(pod) {
			if crash := w.diagnoseCrash(ctx, t, pod, status); crash.reason != "" {
				t.failing = violation.JoinContainers(append(t.failing, crash.violations...))
				reasons = append(reasons, "pod "+pod.Name+" did not stay up: container "+status.Name+" "+crash.reason+lastWarning(w.eventsOf(pod)))
			}
		}
	}
	if len(reasons) > 0 {
		t.crashed = reasons[0]
	}
	if t.crashed == "" {
		return false
	}
	t.Reason = t.crashed
	// Containers fail one after another, so wait until the set of violations stops growing.
	t.stableAt = time.Now().Add(w.Timeouts.Steady)
	if t.isSteady(fmt.Sprint("crashed", t.failing), w.Timeouts.Steady) && !t.block(t.failing) {
		t.State = result.Stuck
	}
	return true
}

func (u *uptime) noteReadyRuns(pod *corev1.Pod) {
	for _, status := range kube.ContainerStatuses(pod) {
		if isReady(pod) && status.State.Running != nil {
			if u.readyRuns == nil {
				u.readyRuns = map[string]bool{}
			}
			u.readyRuns[status.ContainerID] = true
		}
	}
}

func (w *wait) diagnoseCrash(ctx context.Context, t *tracker, pod *corev1.Pod, status corev1.ContainerStatus) diagnosis {
	if running := status.State.Running; running != nil && t.readyRuns[status.ContainerID] && w.isKilledByProbe(pod, status.Name, running.StartedAt.Time) {
		return diagnosis{reason: "is being killed, since it failed its liveness probe"}
	}
	ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	switch {
	case ended == nil, !t.readyRuns[ended.ContainerID], ended.FinishedAt.Sub(ended.StartedAt.Time) < w.Timeouts.Steady:
		return diagnosis{}
	case ended.ExitCode == 0 && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways:
		return diagnosis{reason: "exited with 0, and has to be restarted"}
	case ended.ExitCode == 0:
		return diagnosis{}
	}
	// It may have been restarted already, and it is the run before that which counts.
	status.State.Running = nil
	return diagnoseFailure(pod, status, ended, inspector{log: w.logReader(ctx), violations: w.explainer(ctx), countsFirstFailure: true})
}

// isKilledByProbe goes by the kubelet's event, since the pod stays ready for as long as the container takes to stop.
func (w *wait) isKilledByProbe(pod *corev1.Pod, container string, started time.Time) bool {
	return slices.ContainsFunc(lookUp[*corev1.Event](w.events, byParent, kube.KubeletUID(pod)), func(event *corev1.Event) bool {
		return event.Reason == "Killing" && strings.HasPrefix(event.Message, "Container "+container+" failed liveness probe") && event.LastTimestamp.After(started)
	})
}

type nodeAnswer struct {
	runs  Running
	asked time.Time
}

// confirm asks the nodes whether the containers of the ready pods really still run.
func (w *wait) confirm(ctx context.Context, t *tracker, pods []*corev1.Pod) bool {
	if w.RunningOn == nil {
		return true
	}
	for _, pod := range pods {
		if !isReady(pod) {
			continue
		}
		runs := w.runningOnNode(ctx, pod.Spec.NodeName, t.stableAt)
		if w.fault != nil {
			return false
		}
		for _, status := range kube.ContainerStatuses(pod) {
			if status.State.Running != nil && !runs(pod, status) {
				t.stopped = fmt.Sprintf("pod %s is reported ready, but its container %s does not run", pod.Name, status.Name)
				// A busy runtime can leave a container out, so the node is asked again later.
				t.steadySince = time.Now()
				return false
			}
		}
	}
	return true
}

// runningOnNode returns what a node runs. It reuses an answer that is newer than since.
func (w *wait) runningOnNode(ctx context.Context, node string, since time.Time) Running {
	if w.fault == nil && w.running[node].asked.Before(since) {
		answer := nodeAnswer{asked: time.Now()}
		answer.runs, w.fault = w.RunningOn(ctx, node)
		w.running[node] = answer
	}
	return w.running[node].runs
}
