package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Shard is the part of a plan that one machine runs.
type Shard struct {
	// Providers has, by case ID, the provider that the case would get on a machine that had them all.
	Providers map[string]string
	// Seconds is its estimated cost.
	Seconds int
}

// Split deals cases out, the dearest cluster first, each to the shard that has least so far. Cases of one cluster stay together.
// What the providers can do on this machine plays no part, so every machine makes the same shards.
func Split(cases []scenario.Case, providers []Provider, count int) ([]Shard, error) {
	ideal := make([]Provider, len(providers))
	for i, provider := range providers {
		ideal[i] = Provider{Name: provider.Name, Capabilities: provider.Capabilities}
	}
	var clusters []*Shard
	byName := map[string]*Shard{}
	for _, c := range cases {
		c.PrefersRKE2 = false
		provider, _ := choose(ideal, c)
		group, err := NewGroup(provider.Name, c.Cluster)
		if err != nil {
			return nil, err
		}
		cost := costOf(provider.Capabilities)
		if byName[group.Name] == nil {
			byName[group.Name] = &Shard{Providers: map[string]string{}, Seconds: cost.startSeconds}
			clusters = append(clusters, byName[group.Name])
		}
		byName[group.Name].Providers[c.ID()] = provider.Name
		byName[group.Name].Seconds += cost.caseSeconds
	}
	if count > len(clusters) {
		return nil, fmt.Errorf("the cases share %d clusters, so some of %d shards would be empty; use at most %[1]d", len(clusters), count)
	}
	slices.SortStableFunc(clusters, func(a, b *Shard) int { return b.Seconds - a.Seconds })
	shards := make([]Shard, count)
	for i := range shards {
		shards[i].Providers = map[string]string{}
	}
	for _, cluster := range clusters {
		lightest := &shards[0]
		for i := range shards {
			if shards[i].Seconds < lightest.Seconds {
				lightest = &shards[i]
			}
		}
		maps.Copy(lightest.Providers, cluster.Providers)
		lightest.Seconds += cluster.Seconds
	}
	return shards, nil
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
