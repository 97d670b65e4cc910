package denial

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// trial is one run of a container in a pod that gauntlet made to test something.
type trial struct {
	// output is its log and its termination message.
	output string
	events []tiedEvent
}

// try runs a pod until the container has ended, or has stayed up, and then removes it.
func (r *Reader) try(ctx context.Context, pod *corev1.Pod, container string, stayUp time.Duration) (_ trial, err error) {
	pods := r.Client.Typed.CoreV1().Pods(pod.Namespace)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	pod.Spec.TerminationGracePeriodSeconds = new(int64(1))
	if pod, err = pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return trial{}, err
	}
	defer func() { err = errors.Join(err, r.remove(ctx, pod)) }()

	var state corev1.ContainerState
	var runningSince time.Time
	err = timeout.PollSlowly(ctx, func(ctx context.Context) (err error) {
		state, err = r.stateOf(ctx, pod, container)
		if state.Running != nil && runningSince.IsZero() {
			runningSince = time.Now()
		}
		if err == nil && state.Terminated == nil && (state.Running == nil || time.Since(runningSince) < stayUp) {
			err = fmt.Errorf("the container %s of the pod %s has not ended: %s", container, pod.Name, &state)
		}
		return err
	})
	if err != nil {
		return trial{}, err
	}
	output, logErr := r.Client.Log(ctx, pod, corev1.PodLogOptions{Container: container})
	if state.Terminated != nil {
		output += state.Terminated.Message
	}
	events, err := r.events(ctx)
	return trial{output: output, events: ofContainer(events, pod, container)}, errors.Join(logErr, err)
}

func (r *Reader) stateOf(ctx context.Context, pod *corev1.Pod, container string) (corev1.ContainerState, error) {
	pod, err := r.Client.Typed.CoreV1().Pods(pod.Namespace).Get(ctx, pod.Name, metav1.GetOptions{})
	if err != nil {
		return corev1.ContainerState{}, err
	}
	var state corev1.ContainerState
	for _, status := range kube.ContainerStatuses(pod) {
		if status.Name == container {
			state = status.State
		}
	}
	if pod.Status.Phase == corev1.PodFailed && state.Terminated == nil {
		return state, timeout.Final(fmt.Errorf("the pod %s failed before its container %s ran: %s", pod.Name, container, pod.Status.Message))
	}
	return state, nil
}

// remove deletes a pod and kills its processes, which is quicker than waiting for the kubelet.
func (r *Reader) remove(ctx context.Context, pod *corev1.Pod) error {
	if err := r.Client.Typed.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)); err != nil {
		return err
	}
	feed, err := r.Node.Audit(ctx, r.since)
	if err != nil {
		return err
	}
	command := []string{"sh", "-c", killScript, "kill-sessions"}
	for session, container := range feed.Sessions {
		if container.Pod == kube.KubeletUID(pod) && container.Name != "" {
			command = append(command, session)
		}
	}
	_, err = r.Node.Exec(ctx, nil, command...)
	return err
}

//go:embed kill-sessions.sh
var killScript string
