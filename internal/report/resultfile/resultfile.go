// Package resultfile defines results.json, and derives the verdict of a whole run from it.
package resultfile

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Matrix says which run of which matrix a document is from, and how much of it.
type Matrix struct {
	Name string `json:"name"`
	// Digest is a hash of the matrix file, its scenarios and its cells.
	Digest string `json:"digest"`
	// Files is a hash of the manifests, charts and settings that the scenarios name.
	Files string `json:"files"`
	// Run is the user's name for this run, which tells its shards from those of another night.
	Run      string `json:"run,omitempty"`
	Gauntlet string `json:"gauntlet"`
	// Cells is the number in the whole matrix.
	Cells int `json:"cells"`
	// Shard counts from 1. Both are 0 for a run that was not split, or has been merged.
	Shard  int `json:"shard,omitempty"`
	Shards int `json:"shards,omitempty"`
}

// APIVersion is the version of the results format.
const APIVersion = "gauntlet/v1"

// Name is the file name of the document in an artifacts folder.
const Name = "results.json"

// Results is the document in results.json.
type Results struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Matrix is set for the results of a matrix.
	Matrix *Matrix `json:"matrix,omitempty"`
	Terms
	Results []result.Result `json:"results"`
	// LeftOut are the built-in cases that this machine could not run, where none was asked for by name.
	LeftOut []LeftOut `json:"leftOut,omitempty"`
}

// Terms are what the user has said about the run as a whole. They are kept with its results, so that every report decides as the run did.
type Terms struct {
	// Strict allows no waiver, and so overrules AllowSkips.
	Strict     bool `json:"strict,omitempty"`
	AllowSkips bool `json:"allowSkips,omitempty"`
	// NeedsEveryCase is set by the commands to which --allow-skips makes no difference.
	NeedsEveryCase bool `json:"-"`
}

// LeftOut is a case that was not selected, and why.
type LeftOut struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// LeavingOutSkips takes the skipped cases out of the selection.
func (r Results) LeavingOutSkips() Results {
	selected := []result.Result{}
	for _, one := range r.Results {
		if one.Verdict == result.Skip {
			r.LeftOut = append(r.LeftOut, LeftOut{ID: one.ID, Reason: one.Reason})
		} else {
			selected = append(selected, one)
		}
	}
	r.Results = selected
	return r
}

// New builds the document. Its lists are empty rather than null, so that readers can always iterate.
func New(results []result.Result) Results {
	results = orEmpty(slices.Clone(results))
	for i := range results {
		r := &results[i]
		r.Profiles = orEmpty(r.Profiles)
		r.Modelled = orEmpty(r.Modelled)
		r.Controls = orEmpty(r.Controls)
		r.Gaps = orEmpty(r.Gaps)
		r.Accepted = orEmpty(r.Accepted)
		fillLists(&r.Outcome)
		r.Steps = orEmpty(slices.Clone(r.Steps))
		for j := range r.Steps {
			fillLists(&r.Steps[j].Outcome)
		}
	}
	return Results{APIVersion: APIVersion, Kind: "Results", Results: results}
}

func fillLists(o *result.Outcome) {
	o.Violations = orEmpty(o.Violations)
	o.Warnings = orEmpty(o.Warnings)
	o.Exempted = orEmpty(o.Exempted)
	o.Missing = orEmpty(o.Missing)
	o.Unexpected = orEmpty(o.Unexpected)
	o.Workloads = orEmpty(o.Workloads)
	o.NotChecked = orEmpty(o.NotChecked)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// Count returns how many results have the verdict.
func (r Results) Count(verdict result.Verdict) int {
	return r.countFunc(func(one result.Result) bool { return one.Verdict == verdict })
}

// Excused returns how many of the failures are known ones.
func (r Results) Excused() int {
	return r.countFunc(result.Result.IsExcused)
}

func (r Results) countFunc(counts func(result.Result) bool) (count int) {
	for _, one := range r.Results {
		if counts(one) {
			count++
		}
	}
	return count
}

// Overall is the verdict of the whole run. It is Pass only if something passed, nothing has a gap, and all else is an
// excused failure or a skip that the terms allow.
func (r Results) Overall() result.Verdict {
	settled := r.Count(result.Pass) + r.Excused()
	if r.AllowSkips && !r.Strict {
		settled += r.Count(result.Skip)
	}
	hasGap := slices.ContainsFunc(r.Results, func(one result.Result) bool { return len(one.Gaps) > 0 })
	hasPass := slices.ContainsFunc(r.Results, func(one result.Result) bool { return one.Verdict == result.Pass && !one.Inert })
	switch {
	case r.Count(result.Fail) > r.Excused():
		return result.Fail
	case !hasPass, settled < len(r.Results), hasGap:
		return result.Error
	default:
		return result.Pass
	}
}

// IsPartial reports whether these are only some of a matrix's cells.
func (r Results) IsPartial() bool {
	return r.Matrix != nil && len(r.Results) < r.Matrix.Cells
}

// ByID returns the results by their ids.
func (r Results) ByID() map[string]result.Result {
	byID := make(map[string]result.Result, len(r.Results))
	for _, result := range r.Results {
		byID[result.ID] = result
	}
	return byID
}
