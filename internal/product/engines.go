package product

import (
	"context"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
)

// Engine is a program that enforces policies of its own kinds through a webhook.
type Engine interface {
	Name() string
	// Reads reports whether an object belongs to the engine, and IsPolicy whether it can also refuse or change a request.
	Reads(object manifest.Object) bool
	IsPolicy(object manifest.Object) bool
	Applies(policy manifest.Object, request match.Request) bool
	// Serves reports whether a webhook is the engine's own. Such a webhook does nothing without a policy.
	Serves(webhook string) bool
}

// Provable is an engine that can be shown to enforce a policy.
type Provable interface {
	Engine
	// DefinesKindOf reports whether the policy's kind exists only after the running engine has defined it.
	DefinesKindOf(policy manifest.Object) bool
	// IsTemplate reports whether an object defines a kind of policy.
	IsTemplate(object manifest.Object) bool
	// Answers returns nil if the API server can reach the engine's webhook.
	Answers(ctx context.Context, client *kube.Client) error
	// Enforces returns nil if a policy, as the server has it now, is loaded in each of the named pods.
	Enforces(policy manifest.Object, pods []string) error
}

// Engines lists the products that enforce policies.
func Engines() (engines []Engine) {
	for _, one := range products() {
		if one.engine != nil {
			engines = append(engines, one.engine)
		}
	}
	return engines
}

// EngineOf returns the engine that reads an object, or nil.
func EngineOf(object manifest.Object) Engine {
	if object.Role() != manifest.Custom {
		return nil
	}
	for _, engine := range Engines() {
		if engine.Reads(object) {
			return engine
		}
	}
	return nil
}

// IsDefinedByEngine reports whether an object is of a kind that a running engine defines.
func IsDefinedByEngine(object manifest.Object) bool {
	engine, isProvable := EngineOf(object).(Provable)
	return isProvable && engine.DefinesKindOf(object)
}

// IsTemplate reports whether an object defines a kind of an engine's policies.
func IsTemplate(object manifest.Object) bool {
	engine, isProvable := EngineOf(object).(Provable)
	return isProvable && engine.IsTemplate(object)
}
