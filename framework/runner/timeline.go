package runner

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// maxEventMoments keeps a case of a thousand workloads from filling the results. events.log has the rest.
const maxEventMoments = 40

func (r *caseRun) note(text string) {
	r.result.Timeline = append(r.result.Timeline, result.Moment{Seconds: time.Since(r.started).Round(time.Millisecond).Seconds(), Text: text})
}

// addHistory puts the events among the steps of the timeline, and notes the images that the nodes ran.
func (r *caseRun) addHistory() {
	events, pods := r.current.watcher.Evidence(r.deployment.Applied(), r.scope)
	for _, event := range events[:min(len(events), maxEventMoments)] {
		about := event.InvolvedObject
		r.result.Timeline = append(r.result.Timeline, result.Moment{
			Seconds: max(math.Ceil(event.CreationTimestamp.Sub(r.started).Seconds()), 0),
			Text:    fmt.Sprintf("%s %s/%s: %s", event.Reason, about.Kind, about.Name, event.Message),
		})
		// The timestamp has lost its fraction, so it may seem to be after the verdict.
		last := &r.result.Timeline[len(r.result.Timeline)-1]
		last.Seconds = min(last.Seconds, r.result.Seconds)
	}
	r.result.Timeline = append(r.result.Timeline, result.Moment{Seconds: r.result.Seconds, Text: "the case ended"})
	slices.SortStableFunc(r.result.Timeline, func(a, b result.Moment) int { return cmp.Compare(a.Seconds, b.Seconds) })
	for _, pod := range slices.Concat(pods, r.releases.pods) {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			ran := result.ImageDigest{Reference: status.Image, Digest: status.ImageID[strings.LastIndex(status.ImageID, "@")+1:]}
			if ran.Digest != "" && !slices.Contains(r.result.ImageDigests, ran) {
				r.result.ImageDigests = append(r.result.ImageDigests, ran)
			}
		}
	}
	slices.SortFunc(r.result.ImageDigests, func(a, b result.ImageDigest) int { return strings.Compare(a.Reference, b.Reference) })
}
