package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Report is what became of a case's objects.
type Report struct {
	// Findings has every workload, and every other object that the server refused.
	Findings []Finding
	Warnings []violation.Violation
	// TimedOut is set if a workload is stuck only because the wait ended.
	TimedOut bool
}

// Await returns as soon as every workload is admitted, blocked or stuck.
func (w *Watcher) Await(ctx context.Context, applied []deploy.Applied, timeouts timeout.Config) (Report, error) {
	timeouts = timeouts.WithDefaults()
	var report Report
	var trackers []*tracker
	deployed := map[types.UID]bool{}
	for _, one := range applied {
		if one.Stored.Body != nil {
			deployed[one.Stored.Body.GetUID()] = true
		}
		if one.Refusal != "" || one.Object.Role() == manifest.Workload {
			trackers = append(trackers, w.track(one))
		}
		for _, warning := range one.Warnings {
			report.Warnings = append(report.Warnings, violation.On(one.Object.ID(), violation.FromWarning(warning, w.client.Version))...)
		}
	}
	unsettled, err := w.settle(ctx, slices.Clone(trackers), deployed, timeouts)
	if err != nil {
		return Report{}, err
	}
	for _, t := range unsettled {
		report.TimedOut = true
		t.State, t.Reason = result.Stuck, fmt.Sprintf("still waiting for its pods after %s: %s", timeouts.Settle, t.Reason)
	}
	for _, t := range trackers {
		report.Findings = append(report.Findings, t.Finding)
	}
	return report, nil
}

// settle returns the trackers that still have no state when the time is up.
func (w *Watcher) settle(ctx context.Context, trackers []*tracker, deployed map[types.UID]bool, timeouts timeout.Config) ([]*tracker, error) {
	deadline := time.NewTimer(timeouts.Settle)
	defer deadline.Stop()
	for {
		changed := w.nextChange()
		trackers = slices.DeleteFunc(trackers, func(t *tracker) bool {
			if t.State == "" {
				w.update(t, deployed, timeouts.Persist)
			}
			return t.State != ""
		})
		if len(trackers) == 0 {
			return nil, nil
		}
		select {
		case <-changed:
		case <-deadline.C:
			return trackers, nil
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
