package run

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
)

// maxEventMoments keeps a case of a thousand workloads from filling the results. events.log has the rest.
const maxEventMoments = 40

// journal collects a case's result while the case runs.
type journal struct {
	started    time.Time
	result     result.Result
	notChecked []result.NotChecked
}

func (j *journal) elapsedSeconds() float64 {
	return time.Since(j.started).Round(time.Millisecond).Seconds()
}

func (j *journal) note(text string) {
	j.result.Timeline = append(j.result.Timeline, result.Moment{Seconds: j.elapsedSeconds(), Text: text})
}

func (j *journal) addModelled(parts ...string) {
	j.result.Modelled = sorted.Set(j.result.Modelled, parts)
}

// addControls records the controls of a proof, and returns the proof's error.
func (j *journal) addControls(controls []result.Control, err error) error {
	for _, control := range controls {
		if !slices.Contains(j.result.Controls, control) {
			j.result.Controls = append(j.result.Controls, control)
		}
	}
	return err
}

func (j *journal) addNotChecked(object, reason string) {
	if gap := (result.NotChecked{Object: object, Reason: reason}); !slices.Contains(j.notChecked, gap) {
		j.notChecked = append(j.notChecked, gap)
	}
}

// addHistory puts the events among the steps of the timeline, and notes the images that the nodes ran.
func (j *journal) addHistory(events []*corev1.Event, pods []*corev1.Pod) {
	for _, event := range events[:min(len(events), maxEventMoments)] {
		about := event.InvolvedObject
		j.result.Timeline = append(j.result.Timeline, result.Moment{
			// The timestamp has whole seconds only, so rounding it up may put it after the case's end.
			Seconds: min(max(math.Ceil(event.CreationTimestamp.Sub(j.started).Seconds()), 0), j.result.Seconds),
			Text:    fmt.Sprintf("%s %s/%s: %s", event.Reason, about.Kind, about.Name, event.Message),
		})
	}
	j.result.Timeline = append(j.result.Timeline, result.Moment{Seconds: j.result.Seconds, Text: "the case ended"})
	slices.SortStableFunc(j.result.Timeline, func(a, b result.Moment) int { return cmp.Compare(a.Seconds, b.Seconds) })
	for _, pod := range pods {
		for _, status := range kube.ContainerStatuses(pod) {
			ran := result.ImageDigest{Reference: status.Image, Digest: status.ImageID[strings.LastIndex(status.ImageID, "@")+1:]}
			if ran.Digest != "" && !slices.Contains(j.result.ImageDigests, ran) {
				j.result.ImageDigests = append(j.result.ImageDigests, ran)
			}
		}
	}
	slices.SortFunc(j.result.ImageDigests, func(a, b result.ImageDigest) int { return strings.Compare(a.Reference, b.Reference) })
}
