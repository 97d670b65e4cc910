package planner

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// Shard is the part of a plan that one machine runs.
type Shard struct {
	// Providers has, by case ID, the provider that the case would get on a machine that had them all.
	Providers map[string]string
	// Seconds is its estimated cost.
	Seconds int
}

// Split divides the cases into shards. It gives the most costly cluster first, each to the shard with the least work so far.
// It ignores which providers are available on this machine, so that every machine makes the same shards.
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
		group, err := newGroup(provider.Name, c.Cluster)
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
