package run

import (
	"context"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// waveSize is how many workloads are sent at once. A controller drops events, refusals included, once it has a thousand waiting.
const waveSize = 100

// deployer changes the cluster. After each change, it has the guard prove the hardening again.
type deployer struct {
	*workspace
	guard   *guard
	images  *imageSupply
	engines *engines
	hosted  *hosted
	// prediction is nil where the real controllers make the pods.
	prediction *prediction
}

func (d *deployer) deploy(ctx context.Context, objects []manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	ctx, cancel := timeout.Within(ctx, d.applyBound(len(objects)), "the step deploy")
	defer cancel()
	d.coverage.Objects = append(d.coverage.Objects, objects...)
	objects, err := d.hosted.take(ctx, objects)
	if err == nil {
		objects, err = d.images.supply(ctx, d.engines.withhold(objects))
	}
	if err != nil {
		return err
	}
	if err := d.deployment.Namespaces(ctx, objects); err != nil {
		return err
	}
	if err := d.guard.proveNamespaces(ctx); err != nil {
		return err
	}
	if err := d.deployment.Prerequisites(ctx, objects); err != nil {
		return err
	}
	if err := d.guard.Prover.AwaitGrants(ctx); err != nil {
		return err
	}
	if d.prediction != nil {
		return d.prediction.judge(ctx, objects)
	}
	return d.deployWorkloads(ctx, objects)
}

// deployWorkloads sends many workloads in waves, and lets the controllers handle each wave before the next. This only sets the pace, so it
// does not wait long for a slow wave.
func (d *deployer) deployWorkloads(ctx context.Context, objects []manifest.Object) error {
	var workloads, others []manifest.Object
	for _, object := range objects {
		if object.Role() == manifest.Workload {
			workloads = append(workloads, object)
		} else {
			others = append(others, object)
		}
	}
	pace := d.Timeouts
	pace.Settle = pace.CatchUp
	for ; len(workloads) > waveSize; workloads = workloads[waveSize:] {
		sent := len(d.deployment.Applied())
		if err := d.deployment.Workloads(ctx, workloads[:waveSize]); err != nil {
			return err
		}
		if _, err := d.guard.Watcher.Await(ctx, observe.Query{Applied: d.deployment.Applied()[sent:], Timeouts: pace}); err != nil {
			return err
		}
	}
	return d.deployment.Workloads(ctx, slices.Concat(workloads, others))
}

func (d *deployer) change(ctx context.Context, step scenario.Step) (err error) {
	bound := d.Timeouts.Apply
	if step.Reconfigure != nil {
		bound = d.restartBound()
	}
	ctx, cancel := timeout.Within(ctx, bound, "the step "+step.Action())
	defer cancel()
	switch {
	case step.Patch != nil:
		err = d.deployment.Patch(ctx, *step.Patch, d.images.supply)
	case step.Delete != nil:
		err = d.deployment.Delete(ctx, *step.Delete, d.guard.Watcher.Pods)
	case step.Reconfigure != nil:
		err = d.guard.reconfigure(ctx, *step.Reconfigure)
	default:
		return nil
	}
	// Any of these can change the policy of a namespace, or who may use which.
	if err == nil {
		err = d.guard.proveNamespaces(ctx)
	}
	if err == nil {
		err = d.guard.Prover.AwaitGrants(ctx)
	}
	return err
}
