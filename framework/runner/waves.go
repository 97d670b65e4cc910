package runner

import (
	"context"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// waveSize is far below the thousand events that a controller holds before it drops them, and with them the sign of a refusal.
const waveSize = 100

// objectsPerBound is how many objects the bound on applying is for.
const objectsPerBound = 1000

// deployWorkloads sends a large number in waves, and lets the controllers take in each before the next. That decides nothing, so a
// wave that is slow to settle is not waited for.
func (r *caseRun) deployWorkloads(ctx context.Context, objects []manifest.Object) error {
	var workloads, others []manifest.Object
	for _, object := range objects {
		if object.Role() == manifest.Workload {
			workloads = append(workloads, object)
		} else {
			others = append(others, object)
		}
	}
	pace := r.options.Timeouts
	pace.Settle = pace.CatchUp
	for ; len(workloads) > waveSize; workloads = workloads[waveSize:] {
		sent := len(r.deployment.Applied())
		if err := r.deployment.Workloads(ctx, workloads[:waveSize]); err != nil {
			return err
		}
		if _, err := r.current.watcher.Await(ctx, observe.Query{Applied: r.deployment.Applied()[sent:], Timeouts: pace}); err != nil {
			return err
		}
	}
	return r.deployment.Workloads(ctx, slices.Concat(workloads, others))
}
