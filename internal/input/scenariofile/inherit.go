package scenariofile

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// inherit fills a case in from its scenario. It works on nodes, so that every value keeps the line that set it.
func inherit(root, caseNode yamlfile.Node) yamlfile.Node {
	// An empty "cluster:" overrides nothing.
	if !caseNode.Get("cluster").IsSet() {
		caseNode = caseNode.Without("cluster")
	}
	merged := root.Without("apiVersion", "kind", "name", "summary", "report", "cases").Merge(caseNode).Without("deploy")
	merged.Fields = append(merged.Fields, yamlfile.Field{Key: "deploy", Value: mergeDeploy(root.Get("deploy"), caseNode.Get("deploy"))})
	return merged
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

// mergeEntry merges a case's entry over its scenario's. If the case names another source, the old source's settings are dropped.
func mergeEntry(base, own yamlfile.Node) yamlfile.Node {
	component := own.Get("component")
	switch {
	// A chart that replaces a chart keeps the values, as an upgrade would.
	case own.Get("chart").IsSet() && base.Get("chart").IsSet():
		if own.Get("chart").Value != base.Get("chart").Value {
			base = base.Without("repo", "version")
		}
	case own.Get("manifest").IsSet(), own.Get("kustomize").IsSet(), own.Get("chart").IsSet(), component.IsSet() && component.Value != base.Get("component").Value:
		base = base.Without("manifest", "kustomize", "component", "chart", "repo", "release", "version", "values", "valuesFiles", "patches")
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
