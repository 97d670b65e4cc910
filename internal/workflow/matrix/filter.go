package matrix

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// filter picks the cells for which all of its keys hold.
type filter struct {
	yamlfile.Position
	scenariofile.Condition
	// cases are names of scenarios, or SCENARIO/CASE.
	cases     []yamlfile.String
	providers []string
	// values and policies are paths, of which a cell must have one each.
	values, policies []string
}

func readFilter(node yamlfile.Node, providers []string) (filter, error) {
	if len(node.Fields) == 0 {
		return filter{}, node.Errorf("this needs at least one of scenario, chart, values, policies, kubernetes, profile, provider and components")
	}
	if err := checkKeys(node, []string{"scenario", "chart", "values", "policies", "kubernetes", "profile", "provider", "components"}); err != nil {
		return filter{}, err
	}
	condition, conditionErr := scenariofile.ReadCondition(node.Without("scenario", "chart", "values", "policies", "provider"))
	named, namedErr := yamlfile.Decode[filterSource](node.Without("kubernetes", "profile", "components"))
	read := filter{
		Position: node.Position, Condition: condition, cases: slices.Concat(named.Scenario, named.Chart), providers: yamlfile.Values(named.Provider),
		values: cleanPaths(named.Values), policies: cleanPaths(named.Policies),
	}
	return read, cmp.Or(node.CheckFilled(), errors.Join(conditionErr, namedErr, checkProviders(named.Provider, providers)))
}

// filterSource has the keys of a filter that an expectation's when lacks.
type filterSource struct {
	Scenario []yamlfile.String `yaml:"scenario"`
	Chart    []yamlfile.String `yaml:"chart"`
	Values   []yamlfile.String `yaml:"values"`
	Policies []yamlfile.String `yaml:"policies"`
	Provider []yamlfile.String `yaml:"provider"`
}

func hasOneOf(wanted []string, files []yamlfile.String) bool {
	return len(wanted) == 0 || slices.ContainsFunc(cleanPaths(files), func(file string) bool { return slices.Contains(wanted, file) })
}

// picks reports whether the filter matches a cell. It uses the provider that the matrix names, since auto differs between machines.
func (f filter) picks(cell Cell) bool {
	isCase := func(name yamlfile.String) bool {
		return name.Value == cell.Scenario || name.Value == cell.Scenario+"/"+cell.Case
	}
	return (len(f.cases) == 0 || slices.ContainsFunc(f.cases, isCase)) &&
		hasOneOf(f.values, cell.overrides.Values) && hasOneOf(f.policies, cell.overrides.Policies) &&
		(len(f.providers) == 0 || slices.Contains(f.providers, cmp.Or(cell.Provider, autoProvider))) && f.Holds(cell.at)
}
