package scenario

import (
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"
)

// inherit fills a case in from its scenario. It works on nodes, so that every value keeps the line that set it.
func inherit(root, caseNode yamlfile.Node) (caseSource, error) {
	inherited := yamlfile.Node{Kind: yamlfile.Mapping, Fields: []yamlfile.Field{{Key: "cluster", Value: root.Get("cluster")}}}
	// An empty "cluster:" overrides nothing.
	if !caseNode.Get("cluster").IsSet() {
		caseNode = caseNode.Without("cluster")
	}
	merged := inherited.Merge(caseNode).Without("deploy")
	base, own := root.Get("deploy"), caseNode.Get("deploy")
	merged.Fields = append(merged.Fields, yamlfile.Field{Key: "deploy", Value: mergeDeploy(base, own)})
	source, err := yamlfile.Decode[caseSource](merged)
	return source, errors.Join(err, checkEntryNames(base), checkEntryNames(own), checkFilledIn(caseNode.Get("expect")))
}

// mergeDeploy merges entries that have a name by that name. Those without one are a plain list: the case's replace
// the scenario's.
func mergeDeploy(base, own yamlfile.Node) yamlfile.Node {
	if !own.IsSet() {
		return base
	}
	if len(own.Items) == 0 {
		return own
	}
	unnamed := func(entry yamlfile.Node) bool { return !entry.Get("name").IsSet() }
	entries := slices.Clone(base.Items)
	if slices.ContainsFunc(own.Items, unnamed) {
		entries = slices.DeleteFunc(entries, unnamed)
	}
	for _, entry := range own.Items {
		index := slices.IndexFunc(entries, func(other yamlfile.Node) bool { return other.Get("name").Value == entry.Get("name").Value })
		if unnamed(entry) || index < 0 {
			entries = append(entries, entry)
		} else {
			entries[index] = mergeEntry(entries[index], entry)
		}
	}
	own.Items = entries
	return own
}

// mergeEntry lets a case swap an entry's source, which leaves the old source's settings behind.
func mergeEntry(base, own yamlfile.Node) yamlfile.Node {
	component := own.Get("component")
	if own.Get("manifest").IsSet() || component.IsSet() && component.Value != base.Get("component").Value {
		base = base.Without("manifest", "component", "version", "values")
	}
	return base.Merge(own)
}

func checkEntryNames(entries yamlfile.Node) error {
	lines := map[string]int{}
	for _, entry := range entries.Items {
		name := entry.Get("name")
		if first, repeated := lines[name.Value]; repeated && name.IsSet() {
			return name.Errorf("the deploy entry on line %d is also named %q; rename one", first, name.Value)
		}
		lines[name.Value] = entry.Line
	}
	return nil
}
