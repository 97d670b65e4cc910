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
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

const failureLogLines = 50

// updateRunning judges a workload by what its pods do on their nodes.
func (w *wait) updateRunning(ctx context.Context, t *tracker, rollout rollout) {
	if rollout.completed {
		t.State = result.Ready
		t.Reason = ""
		return
	}
	if w.endOnCrash(ctx, t, rollout.pods) {
		return
	}
	t.stableAt = time.Time{}
	var worst diagnosis
	var ready []string
	undecided := false
	failedPods := 0
	for _, pod := range rollout.pods {
		if isReady(pod) {
			ready = append(ready, fmt.Sprint(pod.UID, restarts(pod)))
			continue
		}
		events := w.eventsOf(pod)
		inspect := inspector{log: w.logReader(ctx), violations: w.explainer(ctx), events: events, hasNoRegistry: w.hasNoRegistry}
		found := diagnose(pod, inspect, w.Timeouts.Schedule)
		t.notePull(found.pull)
		t.failing = violation.JoinContainers(append(t.failing, found.violations...))
		undecided = undecided || found.undecided && len(found.violations) > 0
		if pod.Status.Phase == corev1.PodFailed {
			failedPods++
		}
		if worst.reason == "" || found.final && !worst.final {
			worst = diagnosis{reason: "pod " + pod.Name + ": " + found.reason + lastWarning(events), final: found.final}
		}
	}
	t.Reason = cmp.Or(worst.reason, rollout.unfinished, fmt.Sprintf("%d of %d pods are ready", len(ready), rollout.toRun))
	allReady := len(ready) >= rollout.toRun && rollout.unfinished == ""
	if !allReady {
		delete(w.Stable, t.condition)
	}
	switch {
	case worst.final:
		// What its other containers break is reported too, though the case has failed.
		t.State = result.Stuck
		t.Violations = violation.On(t.Workload.Workload, t.failing)
	case allReady:
		w.updateReady(ctx, t, rollout.pods, "ready "+strings.Join(ready, " "))
	// A Job replaces a failed pod and does not restart it, so its first failed pod may be a temporary failure.
	case len(t.failing) > 0 && !undecided && (t.kind != "Job" || failedPods != 1 || rollout.gaveUp != ""):
		// Containers fail one after another, so wait until the set of violations stops growing.
		steady := w.Timeouts.Steady
		if startsNoContainer(t.failing, rollout.pods) {
			steady = w.Timeouts.Persist
		}
		if t.isSteady(fmt.Sprint(t.failing), steady) {
			t.block(t.failing)
		}
	case rollout.gaveUp != "":
		// The Job's end can be seen before its pod's.
		if t.isSteady(rollout.gaveUp, w.Timeouts.Persist) {
			t.State = result.Stuck
			t.Reason = rollout.gaveUp + ": " + t.Reason
		}
	default:
		t.condition = ""
	}
}

// startsNoContainer reports whether the kubelet refuses every container of the pods, so that none can go on to break another rule.
func startsNoContainer(failing []violation.Violation, pods []*corev1.Pod) bool {
	for _, pod := range pods {
		for container := range podspec.Containers(&pod.Spec) {
			if !slices.ContainsFunc(failing, func(one violation.Violation) bool {
				// A profile may be on its way from another pod.
				return one.Source == violation.Kubelet && one.Rule != kubelet.SeccompProfile && slices.Contains(one.Containers, container.Name)
			}) {
				return false
			}
		}
	}
	return len(pods) > 0
}

// isSteady reports whether the workload has been in this same condition for long enough.
func (t *tracker) isSteady(condition string, long time.Duration) bool {
	if condition != t.condition {
		t.condition = condition
		t.steadySince = time.Now()
		t.stopped = ""
	}
	return time.Since(t.steadySince) >= long
}

func restarts(pod *corev1.Pod) (count int32) {
	for _, status := range kube.ContainerStatuses(pod) {
		count += status.RestartCount
	}
	return count
}

func (w *Watcher) eventsOf(pod *corev1.Pod) []*corev1.Event {
	events := lookUp[*corev1.Event](w.events, byParent, kube.KubeletUID(pod))
	sortEvents(events)
	return events
}

// lastWarning returns what a pod's status leaves out, such as a failing probe or a volume that cannot be mounted.
func lastWarning(events []*corev1.Event) string {
	warning := ""
	for _, event := range events {
		if event.Reason == "Unhealthy" || event.Reason == "FailedMount" || event.Reason == "FailedCreatePodSandBox" {
			warning = " (" + strings.TrimSpace(event.Message) + ")"
		}
	}
	return warning
}

// logReader reads the log of each failed container once.
func (w *wait) logReader(ctx context.Context) func(*corev1.Pod, corev1.ContainerStatus) (string, bool) {
	return func(pod *corev1.Pod, status corev1.ContainerStatus) (string, bool) {
		key := fmt.Sprint(pod.UID, status.Name, lastFailure(status).ContainerID)
		if log, known := w.logs[key]; known {
			return log, true
		}
		ctx, cancel := context.WithTimeout(ctx, w.Timeouts.CatchUp)
		defer cancel()
		log, err := w.client.Log(ctx, pod, corev1.PodLogOptions{
			Container: status.Name, Previous: status.State.Terminated == nil, TailLines: new(int64(failureLogLines)),
		})
		// An empty log may be that of the container which has since taken the failed one's place.
		if err == nil && log != "" {
			w.logs[key] = log
		}
		return log, err == nil
	}
}

// explainer returns a function that finds the violations behind a container's failure. It calls Explain once for each failure.
func (w *wait) explainer(ctx context.Context) func(*corev1.Pod, corev1.ContainerStatus, string) []violation.Violation {
	return func(pod *corev1.Pod, status corev1.ContainerStatus, output string) []violation.Violation {
		found := runtime.FromOutput(status.Name, output)
		if w.Explain == nil || w.fault != nil {
			return found
		}
		key := fmt.Sprint(lastFailure(status).ContainerID, output)
		if _, known := w.explained[key]; !known {
			w.explained[key], w.fault = w.Explain(ctx, Failure{
				Pod: pod, Container: status.Name, ContainerID: lastFailure(status).ContainerID, Output: output, Violations: found,
			})
		}
		return w.explained[key]
	}
}
