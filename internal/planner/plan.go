// Package planner decides where each case runs, and which cases share a cluster.
package planner

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
)

// Plan is the work of one run.
type Plan struct {
	Groups []plan.Group
	// Results has an entry for every case, in the order given. A case in a group has the verdict Error until it has run.
	Results []result.Result
	// Unrun repeats the results of the cases that will not run, such as skipped ones.
	Unrun []result.Result
}

// Make gives each case to the first provider that can prove it, so providers are listed cheapest first.
func Make(cases []scenario.Case, providers []Provider) (Plan, error) {
	var made Plan
	for _, c := range cases {
		provider, skipReason := choose(providers, c)
		runsRKE2 := provider.Capabilities.Has(capability.RKE2)
		wanted := c.Cluster
		// RKE2 brings its own patch release.
		if runsRKE2 && wanted.AnyPatch {
			wanted.Kubernetes = wanted.Profile.RKE2.ReleaseFor(wanted.Kubernetes).Kubernetes
		}
		group, err := newGroup(provider.Name, wanted)
		if err != nil {
			return Plan{}, err
		}
		if runsRKE2 {
			group.NotModelled = []string{profile.ModelledRKE2}
		}
		blank := Blank(group, c)
		unrunnable := c.Unrunnable
		if skipReason != "" {
			unrunnable = &scenario.Unrunnable{Verdict: result.Skip, Reason: skipReason}
		}
		if unrunnable != nil {
			blank.Inert = unrunnable.Verdict == result.Pass
			blank = verdict.AddGaps(blank.Ended(unrunnable.Verdict, unrunnable.Reason), c.Gaps, c.AcceptUnchecked)
			made.Unrun = append(made.Unrun, blank)
		} else {
			group.MemoryMB = costOf(provider.Capabilities).memoryFor(c)
			made.add(group, c)
		}
		made.Results = append(made.Results, blank)
	}
	return made, nil
}

func (p *Plan) add(group plan.Group, c scenario.Case) {
	index := slices.IndexFunc(p.Groups, func(other plan.Group) bool { return other.Name == group.Name })
	if index < 0 {
		index = len(p.Groups)
		p.Groups = append(p.Groups, group)
	}
	shared := &p.Groups[index]
	shared.Cases = append(shared.Cases, c)
	shared.AnyPatch = shared.AnyPatch && c.AnyPatch
	shared.MemoryMB = max(shared.MemoryMB, group.MemoryMB)
}

// newGroup returns a group with no cases. Its name is made of everything in which two clusters can differ.
func newGroup(provider string, cluster scenario.Cluster) (plan.Group, error) {
	key, err := json.Marshal(cluster.Profile)
	if err != nil {
		return plan.Group{}, fmt.Errorf("naming a cluster: %w", err)
	}
	digest := sha256.Sum256(key)
	name := fmt.Sprintf("%s-%s-%s-%x", provider, cluster.Kubernetes, strings.Join(cluster.Profile.Labels(), "+"), digest[:6])
	return plan.Group{Name: name, Provider: provider, Cluster: cluster}, nil
}

// Unfinished is the reason in the result of a case that has not run.
const Unfinished = "the run ended before this case did"

// Blank is the result of a case that has not run.
func Blank(g plan.Group, c scenario.Case) result.Result {
	blank := result.Result{
		ID: c.ID(), Scenario: c.Scenario, Case: c.Name, Components: c.Components, Product: c.Product,
		Provider: g.Provider, Kubernetes: g.Kubernetes.String(), Profiles: g.Profile.Labels(), Modelled: g.Modelled(g.Profile),
	}
	if g.Profile.RKE2.MayRefuseStart() || slices.Contains(g.NotModelled, profile.ModelledRKE2) {
		blank.RKE2 = g.Profile.RKE2.ReleaseFor(g.Kubernetes).String()
	}
	if g.Profile.Has(profile.SELinux) {
		blank.SELinuxPolicy = g.SELinuxPolicy
	}
	return blank.Ended(result.Error, Unfinished)
}

// Only returns the plan for some of its cases.
func (p Plan) Only(keep func(id string) bool) Plan {
	drops := func(r result.Result) bool { return !keep(r.ID) }
	only := Plan{Results: slices.DeleteFunc(slices.Clone(p.Results), drops), Unrun: slices.DeleteFunc(slices.Clone(p.Unrun), drops)}
	for _, group := range p.Groups {
		group.Cases = slices.DeleteFunc(slices.Clone(group.Cases), func(c scenario.Case) bool { return !keep(c.ID()) })
		if len(group.Cases) > 0 {
			only.Groups = append(only.Groups, group)
		}
	}
	return only
}
