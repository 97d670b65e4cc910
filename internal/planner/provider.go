package planner

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
)

// Provider is what a plan needs to know of a way to start clusters.
type Provider struct {
	Name         string
	Capabilities capability.Set
	// Unavailable says why the provider cannot run on this machine, and what to install.
	Unavailable string
	// Serves, if set, returns why the provider cannot give a cluster. With noDownload, needing a download is such a reason.
	Serves func(wanted scenario.Cluster, noDownload bool) error
}

// selective is a provider that supports only some versions and profiles.
type selective interface {
	Serves(ctx context.Context, kubernetes release.Version, hardening profile.Profile, noDownload bool) error
}

// Describable is the part of a cluster.Provider that Describe uses.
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
		if asked, ok := Describable(provider).(selective); ok {
			described[i].Serves = askOnce(ctx, asked)
		}
	}
	return described
}

// askOnce caches a provider's answers, because each may need to read a release's files.
func askOnce(ctx context.Context, provider selective) func(scenario.Cluster, bool) error {
	answers := map[string]error{}
	return func(wanted scenario.Cluster, noDownload bool) error {
		group, err := newGroup(strconv.FormatBool(noDownload), wanted)
		if _, known := answers[group.Name]; !known && err == nil {
			answers[group.Name] = provider.Serves(ctx, wanted.Kubernetes, wanted.Profile, noDownload)
		}
		return cmp.Or(err, answers[group.Name])
	}
}

// Needs lists what a cluster must be capable of to prove a case.
func Needs(c scenario.Case) capability.Set {
	needs := c.Profile.Needs()
	if !c.Setup.IsEmpty() || c.RealImages {
		needs = append(needs, capability.Node)
	}
	if len(product.EnginesFor(c.Profile.Policies)) > 0 {
		needs = append(needs, capability.PolicyEngine)
	}
	hosted := hostedSources(c)
	for _, step := range c.Steps {
		needs = append(needs, stepNeeds(step, hosted)...)
	}
	return needs
}

// hostedSources lists the engines that can refuse a pod of the case with no node: it has their policies, and does not install them itself.
func hostedSources(c scenario.Case) (sources []violation.Source) {
	objects := c.Objects()
	for _, engine := range product.EnginesFor(slices.Concat(c.Profile.Policies, objects)) {
		if !slices.ContainsFunc(objects, func(object manifest.Object) bool { return product.EngineDefinedBy(object) == engine }) {
			sources = append(sources, violation.Source(strings.ToLower(engine.Name())))
		}
	}
	return sources
}

func stepNeeds(step scenario.Step, hosted []violation.Source) capability.Set {
	var needs capability.Set
	if step.Probe != nil && step.Probe.Field == "" || step.HelmTest != "" || step.Assert != nil && isAboutRunningPods(*step.Assert) {
		needs = append(needs, capability.Node)
	}
	for _, object := range step.Objects() {
		if object.Static {
			needs = append(needs, capability.Node)
		}
		if object.Role() == manifest.Policy && !vap.IsPolicyOrBinding(object) {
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
		if !slices.Contains(hosted, expected.Source) {
			needs = append(needs, needFor(expected))
		}
	}
	return needs
}

var nodesFieldPattern = regexp.MustCompile(`\b(?:status|nodeName)\b`)

// isAboutRunningPods reports whether an assertion reads what only a node fills in. With no node, "no pod has failed" would always hold.
func isAboutRunningPods(assertion scenario.Assertion) bool {
	kind := assertion.Object.Kind
	hasPods := slices.Contains([]string{"Pod", "Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob"}, kind)
	readsStatus := nodesFieldPattern.MatchString(assertion.CEL + " " + string(assertion.Has))
	return hasPods && readsStatus || slices.Contains([]string{"Node", "Endpoints", "EndpointSlice", "Event"}, kind)
}

func needFor(expected violation.Violation) capability.Capability {
	// RKE2's configuration alone decides this.
	if expected.Source == violation.CIS && expected.Rule == cis.RKE2Profile {
		return capability.Admission
	}
	switch expected.Source {
	case violation.Kubelet, violation.Runtime, violation.CIS, violation.Gatekeeper, violation.Kyverno, violation.Webhook, violation.Network, violation.AppArmor:
		return capability.Node
	case violation.SELinux:
		return capability.SELinux
	case violation.SCC:
		return capability.SCC
	default:
		return capability.Admission
	}
}
