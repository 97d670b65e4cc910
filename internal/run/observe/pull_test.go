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
		image   = "registry.example/unauthorized:1"
		missing = `Failed to pull image "` + image + `": Head "https://registry.example/v2/unauthorized/manifests/1": not found`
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
		"before the event":         {reason: "ImagePullBackOff", message: backOff, pull: pullRefused},
		"never to be pulled":       {reason: "ErrImageNeverPull", isFinal: true},
	} {
		found := diagnose(waitingPod(image, test.reason, test.message), inspector{events: test.events}, time.Minute)
		g := NewWithT(t)
		g.Expect(found.final).To(Equal(test.isFinal), name)
		g.Expect(found.pull).To(Equal(test.pull), name)
	}
}

func waitingPod(image, reason, message string) *corev1.Pod {
	waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
	return &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app", Image: image, State: waiting}}}}
}

func TestOnlyARegistrysOwnNoEndsAPull(t *testing.T) {
	g := NewWithT(t)
	for cause, isFinal := range map[string]bool{
		`failed to resolve reference "r.example/a:1": r.example/a:1: not found`:                    true,
		"pull access denied, repository does not exist or may require authorization":               true,
		"failed to authorize: failed to fetch anonymous token: unexpected status: 403 Forbidden":   true,
		"reading manifest 1 in r.example/a: manifest unknown":                                      true,
		"no match for platform in manifest":                                                        true,
		"dial tcp: lookup r.example on 192.0.2.1:53: no such host":                                 false,
		"dial tcp: lookup r.example on 192.0.2.1:53: server misbehaving":                           false,
		"dial tcp 192.0.2.1:443: connect: network is unreachable":                                  false,
		"proxyconnect tcp: dial tcp 192.0.2.1:3128: connect: connection refused":                   false,
		"tls: failed to verify certificate: x509: certificate signed by unknown authority":         false,
		"write /var/lib/containerd/ingest/data: no space left on device":                           false,
		"toomanyrequests: You have reached your unauthenticated pull rate limit":                   false,
		"failed to authorize: failed to fetch anonymous token: unexpected status: 502 Bad Gateway": false,
	} {
		pod := waitingPod("r.example/a:1", "ErrImagePull", cause)
		g.Expect(diagnose(pod, inspector{}, time.Minute).final).To(Equal(isFinal), cause)
		g.Expect(diagnose(pod, inspector{hasNoRegistry: true}, time.Minute).final).To(BeTrue(), cause)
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
	g.Expect(w.registryFault()).To(MatchError(ContainSubstring("a registry is slow")))
}
