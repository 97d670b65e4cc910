// Package bisect finds the version at which a case changes.
package bisect

import (
	"context"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Try is a case's result at one version.
type Try struct {
	Version string        `json:"version"`
	Result  result.Result `json:"result"`
}

// Finding says where a case changes. Before and First are empty if no change was seen.
type Finding struct {
	// Before is the last version that behaved like the oldest, and First is the first that did not.
	Before string         `json:"before,omitempty"`
	First  string         `json:"first,omitempty"`
	Change *report.Change `json:"change,omitempty"`
	// Untested are the versions that could not be run, and at which the change may lie.
	Untested []string `json:"untested"`
	// Tries are in the order of the versions.
	Tries []Try `json:"tries"`
}

// Search takes versions oldest first, and steps over those at which the case cannot be tested. While all results are alike it
// tries every version, since a change may have been undone. Once two differ, it assumes one change between them.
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

// bounds returns the index of the first result that differs from the oldest, or len(results) if none does,
// and the index of the last tested result before that one.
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

// next returns the index of the version to try, or -1 if the search is over.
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

// Case is one case that can be run at each version of an axis.
type Case struct {
	selector string
	axis     Axis
	resolve  Resolver
	// unresolved says why the case does not exist at a version.
	unresolved map[string]error
	// dirs are the folders that the evidence may go to.
	dirs []string
}

// Resolver returns the case at a version, with that version as its variant. With a nil fetch, it only checks the case.
type Resolver func(version string, fetch func(asset.File) ([]byte, error)) (scenario.Case, error)

// NewCase checks the selected case at every version. It must resolve at the oldest and the newest. Others may be skipped.
func NewCase(selector string, axis Axis, resolve Resolver) (Case, error) {
	c := Case{selector: selector, axis: axis, resolve: resolve, unresolved: map[string]error{}}
	for i, version := range axis.versions {
		resolved, err := resolve(version, nil)
		if err == nil {
			c.dirs = append(c.dirs, execute.CaseDir(resolved.ID()))
		} else if i == 0 || i == len(axis.versions)-1 {
			return c, err
		}
		c.unresolved[version] = err
	}
	return c, nil
}

// Run searches the versions and saves the results. If the search does not finish, the finding has no tries.
func (c Case) Run(ctx context.Context, e *execute.Execution, rerun func(scenario.Case) []string) (_ Finding, err error) {
	interrupts := execute.WatchInterrupts(ctx)
	fetch := e.Fetcher(ctx)
	screen := display.New(display.JSON, e.Settings.Artifacts)
	defer screen.Close()
	if e.Folder, err = execute.Claim(interrupts.Stop, e.Settings.Artifacts, screen); err != nil {
		return Finding{}, err
	}
	defer e.Folder.Release()
	if err := e.Folder.Check(append(c.dirs, resultfile.Name, artifacts.JUnitFile)...); err != nil {
		return Finding{}, err
	}
	finding, err := Search(c.axis.versions, func(version string) (result.Result, error) {
		if why := c.unresolved[version]; why != nil {
			return result.Result{ID: c.selector + "@" + version}.Ended(result.Skip, why.Error()), nil
		}
		resolved, err := c.resolve(version, fetch)
		if err != nil {
			return result.Result{}, err
		}
		return e.RunOne(interrupts, screen, resolved, rerun)
	})
	if err != nil {
		return Finding{}, err
	}
	var results []result.Result
	for _, try := range finding.Tries {
		results = append(results, try.Result)
	}
	return finding, e.Folder.WriteResults(resultfile.New(results))
}

// Verdict is Pass if a change was found, Fail if there is none, and Error if too few versions were tested to say.
func (c Case) Verdict(finding Finding, terms resultfile.Terms) result.Verdict {
	lacksNamed := slices.ContainsFunc(finding.Tries, func(try Try) bool { return !try.Result.WasTested() && slices.Contains(c.axis.named, try.Version) })
	switch {
	case len(finding.Untested) > 0 && (terms.Strict || finding.First == ""), lacksNamed && (terms.Strict || !terms.AllowSkips):
		return result.Error
	case finding.First != "":
		return result.Pass
	default:
		return result.Fail
	}
}
