package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

type platformRow struct {
	Name, Basis string
	Kubernetes  []string
	Values      []string
	// Shown says how far the passing cells got.
	Shown   string
	Tallies []report.Tally
}

func platformsOf(cells []result.Result) (rows []platformRow) {
	byPlatform := map[[2]string][]result.Result{}
	for _, cell := range cells {
		platform := report.PlatformOf(cell)
		key := [2]string{platform.Name, platform.Basis()}
		if !cell.WasTested() {
			key[1] = "not tested"
		}
		byPlatform[key] = append(byPlatform[key], cell)
	}
	for key, own := range byPlatform {
		row := platformRow{Name: key[0], Basis: key[1]}
		var shown []string
		for _, cell := range own {
			row.Kubernetes = append(row.Kubernetes, cell.Kubernetes)
			product := cmp.Or(cell.Product, &result.Product{})
			for _, chart := range product.Charts {
				row.Values = append(row.Values, strings.TrimSuffix(valuesOf(chart)+", under "+strings.Join(product.Policies, " + "), ", under "))
			}
			if cell.Verdict == result.Pass {
				shown = append(shown, describeState(cell.State))
			}
		}
		row.Values = sorted.Set(row.Values)
		row.Kubernetes = sorted.Set(row.Kubernetes)
		row.Shown = strings.Join(sorted.Set(shown), "; ")
		row.Tallies = slices.DeleteFunc(report.Tallies(own), func(tally report.Tally) bool { return len(tally.Indexes) == 0 })
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b platformRow) int {
		productOfA, _, _ := strings.Cut(a.Name, " ")
		productOfB, _, _ := strings.Cut(b.Name, " ")
		return cmp.Or(cmp.Compare(productOfA, productOfB), report.CompareVersions(a.Kubernetes[0], b.Kubernetes[0]), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Basis, b.Basis))
	})
	return rows
}

func describeState(state result.State) string {
	switch state {
	case result.Ready:
		return "runs and is Ready"
	case result.Admitted:
		return "is admitted"
	case result.Blocked:
		return "is refused, as documented"
	default:
		return "passes its checks"
	}
}
