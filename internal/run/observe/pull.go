package observe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// pullState says whether a container waits for a registry. That is never the workload's fault.
type pullState int

const (
	notPulling pullState = iota
	// pullRefused is for a pull that may work later, such as one whose registry limits its rate or cannot be reached.
	pullRefused
	pullRunning
)

// pullPatience is how many times the usual bound a wait may take while images are being pulled.
const pullPatience = 5

// noSuchImagePattern matches a registry's answer that it has no such image, for this caller and platform. Every other failure is put
// down to the machine, its network or the registry, since there is no end to the ways in which those break.
var noSuchImagePattern = regexp.MustCompile(
	`(?i): not found|code = NotFound|\b40[134] [A-Z]|(?:manifest|name) unknown|access denied|unauthorized|no match for platform|no matching manifest`)

// pullHistory is what the kubelet's events say about one container's image.
type pullHistory struct {
	isStarted, isDone bool
	failure           string
}

func pullHistoryOf(container string, events []*corev1.Event) (history pullHistory) {
	for _, event := range events {
		switch {
		case !strings.HasSuffix(event.InvolvedObject.FieldPath, "{"+container+"}"):
		case event.Reason == "Pulling":
			history.isStarted = true
		case event.Reason == "Pulled":
			history.isDone = true
		case event.Reason == "Failed" && strings.HasPrefix(event.Message, "Failed to pull image"):
			history.failure = event.Message
		}
	}
	return history
}

// diagnosePull returns false unless a waiting container lacks its image.
func diagnosePull(status corev1.ContainerStatus, inspect inspector) (diagnosis, bool) {
	if status.State.Waiting == nil {
		return diagnosis{}, false
	}
	history := pullHistoryOf(status.Name, inspect.events)
	cause := status.State.Waiting.Message
	found := diagnosis{final: true}
	hasAsked := !inspect.hasNoRegistry
	switch status.State.Waiting.Reason {
	case "ContainerCreating", "PodInitializing":
		return diagnosis{reason: "is still pulling the image " + status.Image, pull: pullRunning}, history.isStarted && !history.isDone
	case "ImagePullBackOff":
		// Older kubelets leave the cause out of this message. Until the event has come, it is not known.
		found.final = history.failure != ""
		cause = cmp.Or(history.failure, cause)
	case "ErrImagePull", "RegistryUnavailable":
	case "InvalidImageName", "ErrImageNeverPull":
		hasAsked = false
	default:
		return diagnosis{}, false
	}
	found.reason = "cannot get the image " + status.Image + ": " + cause
	if hasAsked && !noSuchImagePattern.MatchString(withoutName(cause, status.Image)) {
		found.final = false
		found.pull = pullRefused
	}
	return found, true
}

// withoutName keeps an image such as example.com/unauthorized:1 from reading as a refusal. A message may also have the name inside an address.
func withoutName(message, image string) string {
	name, _, _ := strings.Cut(path.Base(image), ":")
	return strings.ReplaceAll(strings.ReplaceAll(message, image, ""), "/"+name, "")
}

func (t *tracker) notePull(state pullState) {
	t.pull = max(t.pull, state)
	if state == pullRunning {
		t.pullingAt = time.Now()
	}
}

// leftAfterPulls returns how much longer the wait may take. The time that a pull took does not count against a workload.
func (w *wait) leftAfterPulls() time.Duration {
	var left time.Duration
	for _, t := range w.trackers {
		if t.State == "" && !t.pullingAt.IsZero() {
			left = max(left, time.Until(t.pullingAt.Add(w.Timeouts.Settle)))
		}
	}
	return min(left, time.Until(w.began.Add(pullPatience*w.Timeouts.Settle)))
}

// registryFault returns an error if the wait ended while a workload still waited for a registry.
func (w *wait) registryFault() error {
	for _, t := range w.trackers {
		if t.State == "" && t.pull != notPulling {
			return notPulled(t.Workload.Workload, t.Reason)
		}
	}
	return nil
}

// RegistryFault returns an error if one of the pods waits for a registry, which leaves the subject unjudged.
func (w *Watcher) RegistryFault(subject string, pods []*corev1.Pod) error {
	for _, pod := range pods {
		inspect := inspector{events: w.eventsOf(pod), hasNoRegistry: w.hasNoRegistry}
		for _, status := range kube.ContainerStatuses(pod) {
			if found, lacksImage := diagnosePull(status, inspect); lacksImage && found.pull != notPulling {
				return notPulled(subject, "the pod "+pod.Name+" "+found.reason)
			}
		}
	}
	return nil
}

func notPulled(subject, reason string) error {
	return fmt.Errorf("a registry is slow, refuses or cannot be reached, so %s was not judged: %s", subject, reason)
}
