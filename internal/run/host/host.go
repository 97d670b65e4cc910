// Package host runs policy engines as processes beside an API server on this machine, loads policies into them, and hears all their answers.
package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// Config describes the cluster that the engines serve.
type Config struct {
	Client *kube.Client
	// Assets is nil for a kept cluster, whose engines another process has started.
	Assets          *asset.Store
	WorkDir, LogDir string
	Timeouts        timeout.Config
	Progress        progress.Func
	// Fail is called if an engine dies.
	Fail func(error)
}

// Host has the engines of one cluster. A nil Host is that of a cluster which can have none. Only Hear and the methods that report
// something may be called from several goroutines.
type Host struct {
	Config
	running []product.Hosted
	stops   []func() error
	// relay is nil until an engine runs.
	relay *relay
	// given has every object that Load was given, and loaded those that are in force, as the server stored them.
	given, loaded []manifest.Object
}

// Start starts the engines that the policies among the objects need, unless they run already.
func (h *Host) Start(ctx context.Context, objects []manifest.Object) error {
	if h == nil {
		return nil
	}
	needed := slices.DeleteFunc(product.EnginesFor(slices.Concat(h.given, objects)), func(engine product.Hosted) bool { return h.Runs(engine) })
	for _, engine := range needed {
		if h.IsKept() {
			if engine.Answers(ctx, h.Client) != nil {
				continue
			}
		} else if err := h.launch(ctx, engine, objects); err != nil {
			return fmt.Errorf("starting %s: %w", engine.Name(), err)
		}
		h.running = append(h.running, engine)
	}
	return nil
}

// IsKept reports whether the cluster outlasts the run, and so must keep the policies that it was started with.
func (h *Host) IsKept() bool {
	return h.Assets == nil
}

// Runs reports whether the engine runs here. The engine may be nil.
func (h *Host) Runs(engine product.Engine) bool {
	return h.RunsAny() && engine != nil && slices.ContainsFunc(h.running, func(other product.Hosted) bool { return other.Name() == engine.Name() })
}

// RunsAny reports whether some engine runs here.
func (h *Host) RunsAny() bool {
	return h != nil && len(h.running) > 0
}

// Enforces reports whether Load has put just this policy in force.
func (h *Host) Enforces(policy manifest.Object) bool {
	if !h.Runs(product.EngineOf(policy)) || h.WhyUnenforceable(policy, nil) != "" {
		return false
	}
	for _, given := range slices.Backward(h.given) {
		if product.Identity(given) == product.Identity(policy) {
			return product.IsCopy(given, policy)
		}
	}
	return false
}

// Release takes what only this run needs out of a cluster that will outlast it.
func (h *Host) Release(ctx context.Context) error {
	if h == nil || h.relay == nil {
		return nil
	}
	return h.relay.withdraw(ctx, h.Client)
}

// Close kills the engines.
func (h *Host) Close() error {
	if h == nil {
		return nil
	}
	var faults []error
	for _, stop := range h.stops {
		faults = append(faults, stop())
	}
	return errors.Join(faults...)
}
