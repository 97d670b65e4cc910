package run

import (
	"context"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
	"github.com/gauntlet-e2e/gauntlet/internal/run/enforce"
	"github.com/gauntlet-e2e/gauntlet/internal/run/observe"
)

// engines waits for the policy engines in the cluster's pods to load a step's policies.
type engines struct {
	*workspace
	guard *guard
	// withheld are this step's policies whose kind only their running engine defines.
	withheld []manifest.Object
}

// withhold keeps back the policies that cannot be created until their engine runs.
func (e *engines) withhold(objects []manifest.Object) []manifest.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		if product.IsDefinedByEngine(object) {
			e.withheld = append(e.withheld, object)
		}
		return product.IsDefinedByEngine(object)
	})
}

// enforcePolicies creates the policies that were withheld, and waits until their engines have loaded all of this step's.
func (e *engines) enforcePolicies(ctx context.Context) error {
	withheld := e.withheld
	e.withheld = nil
	for _, engine := range product.Engines() {
		provable, isProvable := engine.(product.Provable)
		own := slices.DeleteFunc(slices.Clone(withheld), func(object manifest.Object) bool { return !engine.Reads(object) })
		if !isProvable || e.Engines.Runs(engine) || len(own)+len(e.changedPolicies(engine)) == 0 {
			continue
		}
		if err := e.enforceWith(ctx, provable, own); err != nil {
			return err
		}
	}
	return nil
}

func (e *engines) changedPolicies(engine product.Engine) []deploy.Applied {
	return slices.DeleteFunc(e.deployment.Current(), func(applied deploy.Applied) bool {
		return applied.IsUntouched || applied.Stored.Body == nil || !engine.Reads(applied.Object) || !engine.IsPolicy(applied.Object)
	})
}

func (e *engines) enforceWith(ctx context.Context, engine product.Provable, withheld []manifest.Object) error {
	running, engineErr := e.awaitEngine(ctx, engine)
	ctx, cancel := timeout.Within(ctx, e.Timeouts.Apply, "creating the policies")
	defer cancel()
	loading, stop := timeout.Within(ctx, e.Timeouts.Control, "waiting for "+engine.Name())
	defer stop()
	var served []manifest.Object
	for _, policy := range withheld {
		if engineErr == nil {
			_ = enforce.AwaitKind(loading, e.Client, policy) // if it does not come, the server refuses the policy and says why
		} else {
			e.coverage.Unproved[policy.ID()] = engineErr.Error()
			// With no node, the engine has not been started because no policy could have run in it.
			if why := product.WhyUnenforceable(policy, e.coverage.Objects); why != "" && e.Engines != nil {
				e.coverage.Unproved[policy.ID()] = why
			}
		}
		if engineErr == nil || enforce.Serves(ctx, e.Client, policy) == nil {
			served = append(served, policy)
		}
	}
	if err := e.deployment.Prerequisites(ctx, served); err != nil {
		return err
	}
	for _, applied := range e.changedPolicies(engine) {
		fault := engineErr
		if fault == nil {
			fault = running.AwaitLoaded(loading, applied.Stored)
		}
		id := applied.Object.ID()
		delete(e.coverage.Unproved, id)
		e.coverage.Enforced[id] = fault == nil
		if fault != nil {
			e.coverage.Unproved[id] = fault.Error()
		}
	}
	return context.Cause(ctx)
}

// awaitEngine waits until the API server reaches the engine. It gives up at once if the engine's own pods are blocked or stuck.
func (e *engines) awaitEngine(ctx context.Context, engine product.Provable) (enforce.Running, error) {
	running, err := enforce.Find(ctx, e.Client, engine)
	if err != nil {
		return running, err
	}
	query := observe.Query{Ready: e.followsPods, SkipStability: true, Superseded: e.deployment.Superseded, Timeouts: e.Timeouts}
	query.Applied = slices.DeleteFunc(e.deployment.Current(), func(applied deploy.Applied) bool {
		return applied.IsUntouched || applied.Object.Role() != manifest.Workload || applied.Object.Namespace() != running.Namespace()
	})
	report, err := e.guard.Watcher.Await(ctx, query)
	if err == nil && slices.ContainsFunc(report.Findings, isStopped) {
		err = errors.New(engine.Name() + "'s own pods do not run")
	}
	if err != nil {
		return running, err
	}
	ctx, cancel := timeout.Within(ctx, e.webhookBound(), "waiting for "+engine.Name())
	defer cancel()
	return running, running.AwaitAnswer(ctx)
}

func isStopped(finding observe.Finding) bool {
	return finding.State == result.Blocked || finding.State == result.Stuck && !finding.IsDormant
}
