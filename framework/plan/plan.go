// Package plan decides where each case runs, and which cases share a cluster.
package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Plan is the work of one run.
type Plan struct {
	Groups []Group
	// Results has an entry for every case, in the order given: a skip, or an error that stands until the case has run.
	Results []result.Result
}

// Group is one cluster and the cases that run on it.
type Group struct {
	// Name is the same from run to run, and is safe as a file name.
	Name       string          `json:"name"`
	Provider   string          `json:"provider"`
	Kubernetes release.Version `json:"kubernetes"`
	Profile    profile.Profile `json:"profile"`
	Cases      []scenario.Case `json:"cases"`
}

// Make gives each case to the first provider that can prove it, so providers are listed cheapest first.
func Make(cases []scenario.Case, providers []Provider) (Plan, error) {
	var plan Plan
	for _, c := range cases {
		provider, skipReason := choose(providers, Needs(c))
		group := Group{Provider: provider, Kubernetes: c.Kubernetes, Profile: c.Profile}
		if skipReason != "" {
			plan.Results = append(plan.Results, group.Blank(c).Ended(result.Skip, skipReason))
			continue
		}
		plan.Results = append(plan.Results, group.Blank(c))
		if err := group.setName(); err != nil {
			return Plan{}, err
		}
		index := slices.IndexFunc(plan.Groups, func(other Group) bool { return other.Name == group.Name })
		if index < 0 {
			index, plan.Groups = len(plan.Groups), append(plan.Groups, group)
		}
		plan.Groups[index].Cases = append(plan.Groups[index].Cases, c)
	}
	return plan, nil
}

// setName derives the name from all that makes one cluster differ from another.
func (g *Group) setName() error {
	key, err := json.Marshal(g)
	if err != nil {
		return fmt.Errorf("naming a cluster: %w", err)
	}
	digest := sha256.Sum256(key)
	g.Name = fmt.Sprintf("%s-%s-%s-%x", g.Provider, g.Kubernetes, strings.Join(g.Profile.Labels(), "+"), digest[:6])
	return nil
}

// Title describes the cluster to a person.
func (g Group) Title() string {
	return fmt.Sprintf("%s %s %s", g.Provider, g.Kubernetes, strings.Join(g.Profile.Labels(), "+"))
}

// Blank is the result of a case that has not run.
func (g Group) Blank(c scenario.Case) result.Result {
	return result.Result{
		ID: c.ID(), Scenario: c.Scenario, Case: c.Name,
		Provider: g.Provider, Kubernetes: g.Kubernetes.String(), Profiles: g.Profile.Labels(), Modelled: g.Profile.Modelled(),
	}.Ended(result.Error, "the run ended before this case did")
}
