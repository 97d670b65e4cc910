package run

import (
	"context"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// waveSize is far below the thousand events that a controller holds before it drops them, and with them the sign of a refusal.
const waveSize = 100

// objectsPerBound is how many objects the bound on applying is for.
const objectsPerBound = 1000

// deployer changes the cluster, and has the guard prove whatever each change may have undone.
type deployer struct {
	*workspace
	guard   *guard
	images  *imageSupply
	engines *engines
}

func (d *deployer) deploy(ctx context.Context, objects []manifest.Object) error {
	if len(objects) == 0 {
		return nil
	}
	ctx, cancel := timeout.Within(ctx, d.Timeouts.Apply*time.Duration(1+len(objects)/objectsPerBound), "the step deploy")
	defer cancel()
	d.books.Objects = append(d.books.Objects, objects...)
	objects, err := d.images.supply(ctx, d.engines.withhold(objects))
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
	return d.deployWorkloads(ctx, objects)
}

// deployWorkloads sends a large number in waves, and lets the controllers take in each before the next. That decides nothing, so a
// wave that is slow to settle is not waited for.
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
	if d.Cluster.Traits().SelfHardened && step.Reconfigure != nil {
		bound = d.Timeouts.Boot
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
