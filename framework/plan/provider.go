package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Provider is what a plan needs to know of a way to start clusters.
type Provider struct {
	Name         string
	Capabilities capability.Set
	// Unavailable says why the provider cannot run on this machine, and what to install.
	Unavailable string
}

// Describable is the part of a cluster.Provider that Describe asks.
type Describable interface {
	Name() string
	Capabilities() capability.Set
	Available(ctx context.Context) error
}

// Describe asks providers what they can do on this machine.
func Describe[P Describable](ctx context.Context, providers ...P) []Provider {
	described := make([]Provider, len(providers))
	for i, provider := range providers {
		described[i] = Provider{Name: provider.Name(), Capabilities: provider.Capabilities()}
		if err := provider.Available(ctx); err != nil {
			described[i].Unavailable = err.Error()
		}
	}
	return described
}

// Needs lists what a cluster must be capable of to prove a case.
func Needs(c scenario.Case) capability.Set {
	needs := c.Profile.Needs()
	if !c.Setup.IsEmpty() {
		needs = append(needs, capability.Node)
	}
	for _, step := range c.Steps {
		needs = append(needs, stepNeeds(step)...)
	}
	return needs
}

func stepNeeds(step scenario.Step) capability.Set {
	var needs capability.Set
	if step.Probe != nil && step.Probe.Field == "" {
		needs = append(needs, capability.Node)
	}
	for _, object := range step.Deploy {
		if object.Static {
			needs = append(needs, capability.Node)
		}
		if object.Role() == manifest.Policy && !object.IsValidatingPolicy() {
			needs = append(needs, capability.MutatingPolicy)
		}
	}
	if step.Expect == nil {
		return needs
	}
	if step.Expect.State == result.Ready {
		needs = append(needs, capability.Node)
	}
	for _, expected := range step.Expect.Violations {
		needs = append(needs, needFor(expected.Source))
	}
	return needs
}

func needFor(source violation.Source) capability.Capability {
	switch source {
	case violation.Kubelet, violation.Runtime, violation.CIS, violation.Gatekeeper, violation.Kyverno, violation.Webhook:
		return capability.Node
	case violation.SELinux:
		return capability.SELinux
	case violation.SCC:
		return capability.SCC
	default:
		return capability.Admission
	}
}

// choose returns the first provider that meets the needs, or else why each does not.
// A skipped case keeps the provider's name where there was only one to choose.
func choose(providers []Provider, needs capability.Set) (name, skipReason string) {
	reasons := make([]string, len(providers))
	for i, provider := range providers {
		lacking := provider.Capabilities.Lacks(needs)
		switch {
		case len(lacking) > 0:
			reasons[i] = fmt.Sprintf("the case needs %s, which %s does not have", lacking[0], provider.Name)
		case provider.Unavailable != "":
			reasons[i] = fmt.Sprintf("%s cannot run here: %s", provider.Name, provider.Unavailable)
		default:
			return provider.Name, ""
		}
	}
	switch len(providers) {
	case 0:
		return "", "there is no provider"
	case 1:
		name = providers[0].Name
	}
	return name, strings.Join(reasons, "; ")
}
