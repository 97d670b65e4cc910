package observe

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

type nodeAnswer struct {
	runs  Running
	asked time.Time
}

// confirm reports whether the containers of the ready pods still ran once they had been steady for long enough.
func (w *wait) confirm(ctx context.Context, t *tracker, pods []*corev1.Pod) bool {
	if w.RunningOn == nil {
		return true
	}
	for _, pod := range pods {
		if !isReady(pod) {
			continue
		}
		runs := w.ask(ctx, pod.Spec.NodeName, t.stableAt)
		if w.fault != nil {
			return false
		}
		for _, status := range containerStatuses(pod) {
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

// ask returns what a node ran at some time since the one given.
func (w *wait) ask(ctx context.Context, node string, since time.Time) Running {
	if w.fault == nil && w.running[node].asked.Before(since) {
		answer := nodeAnswer{asked: time.Now()}
		answer.runs, w.fault = w.RunningOn(ctx, node)
		w.running[node] = answer
	}
	return w.running[node].runs
}
