package observe

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// pullState says whether a container waits for a registry. That is never the workload's fault.
type pullState int

const (
	notPulling pullState = iota
	// pullRefused is for a registry that may answer later, such as one that limits its rate.
	pullRefused
	pullRunning
)

// pullPatience is how many times the usual bound a wait may take while images are being pulled.
const pullPatience = 5

var temporaryPullPattern = regexp.MustCompile(`(?i)time(?:d )?out|deadline|too ?many ?requests|QPS exceeded|\b(?:429|50[0234]) |connection reset|\bEOF\b`)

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
func diagnosePull(status corev1.ContainerStatus, events []*corev1.Event) (diagnosis, bool) {
	if status.State.Waiting == nil {
		return diagnosis{}, false
	}
	history := pullHistoryOf(status.Name, events)
	cause := status.State.Waiting.Message
	found := diagnosis{final: true}
	switch status.State.Waiting.Reason {
	case "ContainerCreating", "PodInitializing":
		return diagnosis{reason: "is still pulling the image " + status.Image, pull: pullRunning}, history.isStarted && !history.isDone
	case "ImagePullBackOff":
		// Older kubelets leave the cause out of this message. Until the event has come, it is not known.
		found.final = history.failure != ""
		cause = cmp.Or(history.failure, cause)
	case "InvalidImageName", "ErrImageNeverPull", "ErrImagePull":
	default:
		return diagnosis{}, false
	}
	found.reason = "cannot get the image " + status.Image + ": " + cause
	if temporaryPullPattern.MatchString(withoutName(cause, status.Image)) {
		found.final = false
		found.pull = pullRefused
	}
	return found, true
}

// withoutName keeps an image such as example.com/timeout:1 from reading as a time-out. A message may also have the name inside an address.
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
			return fmt.Errorf("a registry is slow or refuses, so %s was not judged: %s", t.Workload.Workload, t.Reason)
		}
	}
	return nil
}
