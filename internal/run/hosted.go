package run

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/run/deploy"
)

// hosted hands a case's policies to the engines that run beside the API server.
type hosted struct {
	*workspace
	// loaded are the objects that this step has handed over.
	loaded []manifest.Object
}

// beginStep loads a step's policies before all else. Helm can then find their kinds, and no workload gets in ahead of them.
func (h *hosted) beginStep(ctx context.Context, step scenario.Step) error {
	h.loaded = nil
	_, err := h.take(ctx, slices.DeleteFunc(step.Objects(), func(object manifest.Object) bool { return !chart.IsInstalled(object) }))
	return err
}

// take loads the objects of the running engines, and returns the others. It leaves out the definitions that those engines have installed.
func (h *hosted) take(ctx context.Context, objects []manifest.Object) (others []manifest.Object, _ error) {
	if !h.Engines.RunsAny() {
		return objects, nil
	}
	var fresh []manifest.Object
	for _, object := range objects {
		switch {
		case h.Engines.Runs(product.EngineOf(object)):
			if h.account(object, objects) && !h.hasLoaded(object) {
				fresh = append(fresh, object)
			}
		case !h.Engines.Runs(product.EngineDefinedBy(object)) || !h.isDefined(object):
			others = append(others, object)
		}
	}
	if len(fresh) == 0 {
		return others, nil
	}
	h.loaded = append(h.loaded, fresh...)
	h.deployment.MarkIrreversible("a policy engine has loaded the case's policies")
	// A policy may read a ConfigMap, or select a namespace, that comes with it.
	namespaces := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return object.Role() != manifest.Namespace })
	if err := h.deployment.Namespaces(ctx, slices.Concat(namespaces, fresh)); err != nil {
		return nil, err
	}
	return others, h.journal.addControls(h.Engines.Load(ctx, h.deployment, fresh))
}

// account records whether an engine's object will be in force. If loading it fails, the case ends in an error.
func (h *hosted) account(object manifest.Object, among []manifest.Object) (isEnforced bool) {
	why := h.Engines.WhyUnenforceable(object, among)
	if h.Engines.IsKept() {
		why = "a kept cluster takes no more policies; give it to gauntlet up with --policy"
	}
	h.coverage.Enforced[object.ID()] = why == ""
	if why != "" {
		h.coverage.Unproved[object.ID()] = why
	}
	return why == ""
}

func (h *hosted) hasLoaded(object manifest.Object) bool {
	return slices.ContainsFunc(h.loaded, func(other manifest.Object) bool { return product.IsCopy(object, other) })
}

func (h *hosted) isDefined(definition manifest.Object) bool {
	_, err := h.Client.Objects.RESTMapper().RESTMapping(schema.GroupKind{Group: definition.Text("spec", "group"), Kind: definition.Text("spec", "names", "kind")})
	return err == nil
}

// endStep waits for the engines after a step that may have changed or removed one of their objects.
func (h *hosted) endStep(ctx context.Context, step scenario.Step) error {
	isOfEngine := func(applied deploy.Applied) bool { return h.Engines.Runs(product.EngineOf(applied.Object)) }
	isFirst := len(h.journal.result.Steps) == 0
	if isFirst && step.Action() == "deploy" || step.Action() == "expect" || step.Asks() || !h.Engines.RunsAny() {
		return nil
	}
	var current []manifest.Object
	for _, applied := range h.deployment.Current() {
		if isOfEngine(applied) && applied.Stored.Body != nil {
			current = append(current, applied.Stored)
		}
	}
	return h.journal.addControls(h.Engines.Reload(ctx, current))
}
