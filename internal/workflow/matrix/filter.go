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
}

func readFilter(node yamlfile.Node, providers []string) (filter, error) {
	if len(node.Fields) == 0 {
		return filter{}, node.Errorf("this needs at least one of scenario, kubernetes, profile, provider and components")
	}
	if err := checkKeys(node, []string{"scenario", "kubernetes", "profile", "provider", "components"}); err != nil {
		return filter{}, err
	}
	condition, conditionErr := scenariofile.ReadCondition(node.Without("scenario", "provider"))
	cases, casesErr := yamlfile.Decode[[]yamlfile.String](node.Get("scenario"))
	named, namedErr := yamlfile.Decode[[]yamlfile.String](node.Get("provider"))
	return filter{Position: node.Position, Condition: condition, cases: cases, providers: yamlfile.Values(named)},
		cmp.Or(node.CheckFilled(), errors.Join(conditionErr, casesErr, namedErr, checkProviders(named, providers)))
}

// picks reports whether the filter matches a cell. It uses the provider that the matrix names, since auto differs between machines.
func (f filter) picks(cell Cell) bool {
	isCase := func(name yamlfile.String) bool {
		return name.Value == cell.Scenario || name.Value == cell.Scenario+"/"+cell.Case
	}
	return (len(f.cases) == 0 || slices.ContainsFunc(f.cases, isCase)) &&
		(len(f.providers) == 0 || slices.Contains(f.providers, cmp.Or(cell.Provider, autoProvider))) && f.Holds(cell.at)
}
