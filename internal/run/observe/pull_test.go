package observe

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

func TestOnlyAnImageThatCanNeverBeHadIsTheWorkloadsFault(t *testing.T) {
	const (
		image   = "registry.example/timeout:1"
		missing = `Failed to pull image "` + image + `": Head "https://registry.example/v2/timeout/manifests/1": not found`
		limited = `Failed to pull image "` + image + `": unexpected status from HEAD request: 429 Too Many Requests`
		backOff = `Back-off pulling image "` + image + `"`
	)
	event := func(container, reason, message string) *corev1.Event {
		return &corev1.Event{InvolvedObject: corev1.ObjectReference{FieldPath: "spec.containers{" + container + "}"}, Reason: reason, Message: message}
	}
	pulling := event("app", "Pulling", "")
	for name, test := range map[string]struct {
		reason, message string
		events          []*corev1.Event
		isFinal         bool
		pull            pullState
	}{
		"slow":                     {reason: "ContainerCreating", events: []*corev1.Event{pulling, event("other", "Pulled", "")}, pull: pullRunning},
		"pulled":                   {reason: "ContainerCreating", events: []*corev1.Event{pulling, event("app", "Pulled", "")}},
		"waiting for a volume":     {reason: "ContainerCreating"},
		"missing":                  {reason: "ErrImagePull", message: missing, isFinal: true},
		"limited":                  {reason: "ErrImagePull", message: limited, pull: pullRefused},
		"missing, and backing off": {reason: "ImagePullBackOff", message: backOff, events: []*corev1.Event{event("app", "Failed", missing)}, isFinal: true},
		"limited, and backing off": {reason: "ImagePullBackOff", message: backOff, events: []*corev1.Event{event("app", "Failed", limited)}, pull: pullRefused},
		"before the event":         {reason: "ImagePullBackOff", message: backOff},
	} {
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: test.reason, Message: test.message}}
		pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", Image: image, State: waiting}}}}
		found := diagnose(pod, inspector{events: test.events}, time.Minute)
		g := NewWithT(t)
		g.Expect(found.final).To(Equal(test.isFinal), name)
		g.Expect(found.pull).To(Equal(test.pull), name)
	}
}

func TestAPullLengthensAWaitOnlySoFarAndThenIsAnError(t *testing.T) {
	g := NewWithT(t)
	pulling := &tracker{}
	w := &wait{Query: Query{Timeouts: timeout.Config{Settle: time.Hour}}, began: time.Now().Add(-time.Hour), trackers: []*tracker{pulling}}
	g.Expect(w.leftAfterPulls()).To(BeZero())
	g.Expect(w.registryFault()).To(Succeed())

	pulling.notePull(pullRunning)
	g.Expect(w.leftAfterPulls()).To(BeNumerically("~", time.Hour, time.Minute))
	w.began = time.Now().Add(-pullPatience * time.Hour)
	g.Expect(w.leftAfterPulls()).To(BeNumerically("<=", 0))
	g.Expect(w.registryFault()).To(MatchError(ContainSubstring("a registry is slow or refuses")))
}
