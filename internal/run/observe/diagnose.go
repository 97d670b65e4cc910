package observe

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/kubelet"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

// diagnosis is why a pod is not ready.
type diagnosis struct {
	violations []violation.Violation
	// reason is the pod's state in words, and final says that waiting cannot change it.
	reason string
	final  bool
	// undecided is set if a container that could start by now is neither ready nor known to break a rule.
	undecided bool
	pull      pullState
}

// inspector looks into a container that has failed.
type inspector struct {
	// log returns the end of what it wrote, and whether that could be read.
	log func(pod *corev1.Pod, status corev1.ContainerStatus) (string, bool)
	// violations returns those that stop it, given its output.
	violations func(pod *corev1.Pod, status corev1.ContainerStatus, output string) []violation.Violation
	// events are the kubelet's events about the pod, oldest first.
	events []*corev1.Event
	// countsFirstFailure makes a container's first failure count.
	countsFirstFailure bool
	// hasNoRegistry is set if its node was cut off on purpose, so that waiting brings no image.
	hasNoRegistry bool
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}

func diagnose(pod *corev1.Pod, inspect inspector, schedule time.Duration) diagnosis {
	if found := kubelet.FromMessage(pod.Status.Message); len(found) > 0 {
		return diagnosis{violations: found}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return diagnosis{
				reason: "it cannot be scheduled: " + condition.Message,
				final:  noNodeEverPattern.MatchString(condition.Message) || time.Since(condition.LastTransitionTime.Time) > schedule,
			}
		}
	}
	var all diagnosis
	for _, status := range kube.ContainerStatuses(pod) {
		one := diagnoseContainer(pod, status, inspect)
		all.violations = append(all.violations, one.violations...)
		all.pull = max(all.pull, one.pull)
		if len(one.violations) > 0 {
			continue
		}
		// A container that runs but is not ready may be waiting for the one that fails.
		all.undecided = all.undecided || one.reason != "" && status.State.Running == nil
		if one.reason != "" && (all.reason == "" || one.final && !all.final) {
			all.reason = "container " + status.Name + " " + one.reason
			all.final = one.final
		}
	}
	all.reason = cmp.Or(all.reason, strings.TrimSpace("it is "+string(pod.Status.Phase)+" "+pod.Status.Message))
	// A controller replaces a failed pod; nothing replaces a bare one.
	all.final = all.final || pod.Status.Phase == corev1.PodFailed && len(pod.OwnerReferences) == 0 && len(all.violations) == 0
	return all
}

// A node's labels and taints stay as they are, but for those that mark it as not ready.
var noNodeEverPattern = regexp.MustCompile(`^0/\d+ nodes are available: \d+ node\(s\) didn't match Pod's node affinity/selector\.`)

func diagnoseContainer(pod *corev1.Pod, status corev1.ContainerStatus, inspect inspector) diagnosis {
	waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
	reason := strings.TrimSuffix("is waiting with "+waiting.Reason+": "+waiting.Message, ": ")
	switch waiting.Reason {
	case "CreateContainerConfigError", "CreateContainerError":
		found := kubelet.FromMessage(waiting.Message)
		for i := range found {
			found[i].Containers = []string{status.Name}
		}
		if found == nil && waiting.Reason == "CreateContainerError" {
			found = runtime.FromOutput(status.Name, waiting.Message)
		}
		return diagnosis{violations: found, reason: reason}
	}
	if found, lacksImage := diagnosePull(status, inspect); lacksImage {
		return found
	}
	if failure := lastFailure(status); failure != nil {
		return diagnoseFailure(pod, status, failure, inspect)
	}
	switch {
	case status.Ready, status.State.Terminated != nil, waiting.Reason == "PodInitializing":
		return diagnosis{}
	case status.State.Running != nil:
		return diagnosis{reason: "is running, but is not ready"}
	default:
		return diagnosis{reason: reason}
	}
}

// lastFailure returns how a container that is not running now came to fail.
func lastFailure(status corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	last := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	if status.State.Running != nil || last == nil || last.ExitCode == 0 {
		return nil
	}
	return last
}

func diagnoseFailure(pod *corev1.Pod, status corev1.ContainerStatus, failure *corev1.ContainerStateTerminated, inspect inspector) diagnosis {
	written, read := inspect.log(pod, status)
	output := strings.TrimSpace(written + "\n" + failure.Message)
	found := diagnosis{
		reason: fmt.Sprintf("failed with %s, exit code %d, after %d restarts", failure.Reason, failure.ExitCode, status.RestartCount),
		// The runtime could not start the program at all.
		final: failure.Reason == "StartError" && strings.Contains(failure.Message, "exec"),
	}
	if output != "" {
		found.reason += ": " + strings.TrimSpace(output[strings.LastIndex(output, "\n")+1:])
	}
	// A first failure may be temporary, such as for a certificate that is yet to be written.
	counts := status.RestartCount > 0 || pod.Spec.RestartPolicy == corev1.RestartPolicyNever || found.final || inspect.countsFirstFailure
	if counts && failure.Reason != "OOMKilled" {
		found.violations = inspect.violations(pod, status, output)
	}
	if !read && len(found.violations) == 0 {
		found.reason += " (its log could not be read)"
	}
	return found
}
