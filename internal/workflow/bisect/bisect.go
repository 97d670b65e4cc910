// Package bisect finds the version at which a case changes.
package bisect

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Try is a case's result at one version.
type Try struct {
	Version string        `json:"version"`
	Result  result.Result `json:"result"`
}

// Finding is where a case changes. Before and First are empty if it was not seen to.
type Finding struct {
	// Before is the last version that was seen to be like the oldest, and First the first that was not.
	Before string         `json:"before,omitempty"`
	First  string         `json:"first,omitempty"`
	Change *report.Change `json:"change,omitempty"`
	// Untested could not be run, and lie where the change is, or could be.
	Untested []string `json:"untested"`
	// Tries are in the order of the versions.
	Tries []Try `json:"tries"`
}

// Search takes versions oldest first, and steps over those at which the case cannot be tested. While all that it has tried are
// alike it goes on, since a change may have been undone. Once two differ, it takes the case to change once between them.
func Search(versions []string, run func(version string) (result.Result, error)) (Finding, error) {
	results := make([]result.Result, len(versions))
	for index := next(results); index >= 0; index = next(results) {
		var err error
		if results[index], err = run(versions[index]); err != nil {
			return Finding{}, err
		}
	}
	finding := Finding{Untested: []string{}}
	before, first := bounds(results)
	if first < len(results) {
		change := report.NewChange(results[before], results[first])
		finding.Before = versions[before]
		finding.First = versions[first]
		finding.Change = &change
	}
	for i, r := range results {
		if r.Verdict == "" {
			continue
		}
		finding.Tries = append(finding.Tries, Try{Version: versions[i], Result: r})
		if !r.WasTested() && (finding.First == "" || before < i && i < first) {
			finding.Untested = append(finding.Untested, versions[i])
		}
	}
	return finding, nil
}

// bounds returns the first result that is unlike the oldest, or the length, and the last like it before that.
func bounds(results []result.Result) (before, first int) {
	before = slices.IndexFunc(results, result.Result.WasTested)
	for i, r := range results {
		if !r.WasTested() {
			continue
		}
		if change := report.NewChange(results[before], r); change.Old != change.New || r.State != results[before].State || len(change.Gained)+len(change.Lost) > 0 {
			return before, i
		}
		before = i
	}
	return before, len(results)
}

// next returns the version to try, or -1.
func next(results []result.Result) int {
	before, first := bounds(results)
	var untried []int
	for i, r := range results {
		if r.Verdict == "" && (first == len(results) || before < i && i < first) {
			untried = append(untried, i)
		}
	}
	switch {
	case len(untried) == 0:
		return -1
	case before < 0:
		return untried[0]
	case first == len(results) && untried[len(untried)-1] > before:
		return untried[len(untried)-1]
	default:
		return untried[len(untried)/2]
	}
}
