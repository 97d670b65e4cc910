package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Table is one scenario's part of the grid. It has only the columns that its cells use, since many cases run on one version.
type Table struct {
	Scenario string   `json:"scenario"`
	Columns  []Column `json:"columns"`
	Rows     []Row    `json:"rows"`
}

// Column is a minor of Kubernetes under a profile.
type Column struct {
	Kubernetes string `json:"kubernetes"`
	Profile    string `json:"profile"`
	// Platform is set for a vendor's platform, and is shown in place of the profile.
	Platform string `json:"platform,omitempty"`
}

// Row is a case with one set of values and of policies, at one version of each of its components.
type Row struct {
	Case       string             `json:"case"`
	Components []result.Component `json:"components,omitempty"`
	// Squares holds, for each column, the indexes of the results that fall in it.
	Squares [][]int `json:"squares"`
}

// Grid lays results out by scenario. The layout does not depend on their order, so two nights' grids can be compared.
func Grid(results []result.Result) []Table {
	byScenario := map[string][]int{}
	for i, r := range results {
		byScenario[r.Scenario] = append(byScenario[r.Scenario], i)
	}
	tables := make([]Table, 0, len(byScenario))
	for _, scenario := range slices.Sorted(maps.Keys(byScenario)) {
		tables = append(tables, newTable(scenario, results, byScenario[scenario]))
	}
	return tables
}

func newTable(scenario string, results []result.Result, indexes []int) Table {
	table := Table{Scenario: scenario}
	for _, i := range indexes {
		table.Columns = append(table.Columns, ColumnOf(results[i]))
	}
	slices.SortFunc(table.Columns, compareColumns)
	table.Columns = slices.Compact(table.Columns)

	slices.SortFunc(indexes, func(i, j int) int {
		a := &results[i]
		b := &results[j]
		return cmp.Or(compareRows(a, b), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.ID, b.ID))
	})
	for position, i := range indexes {
		r := &results[i]
		if position == 0 || compareRows(&results[indexes[position-1]], r) != 0 {
			table.Rows = append(table.Rows, Row{Case: rowName(r), Components: r.Components, Squares: make([][]int, len(table.Columns))})
		}
		square := &table.Rows[len(table.Rows)-1].Squares[slices.Index(table.Columns, ColumnOf(*r))]
		*square = append(*square, i)
	}
	return table
}

// ColumnOf returns the column in which a result falls.
func ColumnOf(r result.Result) Column {
	column := Column{Kubernetes: r.Kubernetes, Profile: strings.Join(r.Profiles, "+")}
	if version, err := release.ParseBuild(r.Kubernetes); err == nil {
		column.Kubernetes = version.Series()
	}
	if platform := PlatformOf(r); platform.Product != "" {
		column.Platform = platform.Name
	}
	return column
}

func compareColumns(a, b Column) int {
	return cmp.Or(CompareVersions(a.Kubernetes, b.Kubernetes), cmp.Compare(a.Profile, b.Profile), cmp.Compare(a.Platform, b.Platform))
}

// rowName is the case, with the files that a matrix's axes gave it.
func rowName(r *result.Result) string {
	if r.Product == nil {
		return r.Case
	}
	name := r.Case
	if len(r.Product.Values) > 0 {
		name += " with " + strings.Join(r.Product.Values, ", ")
	}
	if len(r.Product.Policies) > 0 {
		name += " under " + strings.Join(r.Product.Policies, ", ")
	}
	return name
}

func compareRows(a, b *result.Result) int {
	if order := cmp.Compare(rowName(a), rowName(b)); order != 0 {
		return order
	}
	return slices.CompareFunc(a.Components, b.Components, func(a, b result.Component) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), CompareVersions(a.Version, b.Version))
	})
}

// CompareVersions orders versions by number, after any text that is not one.
func CompareVersions(a, b string) int {
	if a == b {
		return 0
	}
	// What does not parse is 0.0.0.
	first, _ := release.ParseBuild(a)
	second, _ := release.ParseBuild(b)
	return cmp.Or(first.Compare(second), cmp.Compare(a, b))
}
