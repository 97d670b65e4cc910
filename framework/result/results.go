package result

import "slices"

// APIVersion is the version of the results format.
const APIVersion = "gauntlet/v1"

// FileName is that of the document in an artifacts folder.
const FileName = "results.json"

// Results is the document in results.json.
type Results struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Matrix is set for the results of one.
	Matrix  *Matrix  `json:"matrix,omitempty"`
	Results []Result `json:"results"`
}

// New builds the document. Its lists are empty rather than null, so that readers can always iterate.
func New(results []Result) Results {
	results = orEmpty(slices.Clone(results))
	for i := range results {
		r := &results[i]
		r.Profiles, r.Modelled, r.Controls = orEmpty(r.Profiles), orEmpty(r.Modelled), orEmpty(r.Controls)
		r.fillLists()
		r.Steps = orEmpty(slices.Clone(r.Steps))
		for j := range r.Steps {
			r.Steps[j].fillLists()
		}
	}
	return Results{APIVersion: APIVersion, Kind: "Results", Results: results}
}

func (o *Outcome) fillLists() {
	o.Violations, o.Warnings, o.Exempted = orEmpty(o.Violations), orEmpty(o.Warnings), orEmpty(o.Exempted)
	o.Missing, o.Unexpected = orEmpty(o.Missing), orEmpty(o.Unexpected)
	o.Workloads, o.NotChecked = orEmpty(o.Workloads), orEmpty(o.NotChecked)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// Count returns how many results have the verdict.
func (r Results) Count(verdict Verdict) int {
	count := 0
	for _, result := range r.Results {
		if result.Verdict == verdict {
			count++
		}
	}
	return count
}

// Excused returns how many of the failures are known ones.
func (r Results) Excused() int {
	count := 0
	for _, result := range r.Results {
		if result.IsExcused() {
			count++
		}
	}
	return count
}

// Overall is the verdict of the whole run. It is Pass only if something passed and all else was skipped or excused;
// with strict, nothing may be skipped.
func (r Results) Overall(strict bool) Verdict {
	passed, skipped, excused := r.Count(Pass), r.Count(Skip), r.Excused()
	switch {
	case r.Count(Fail) > excused:
		return Fail
	case passed == 0, passed+skipped+excused < len(r.Results), strict && skipped > 0:
		return Error
	default:
		return Pass
	}
}

// ByID returns the results by their ids.
func (r Results) ByID() map[string]Result {
	byID := make(map[string]Result, len(r.Results))
	for _, result := range r.Results {
		byID[result.ID] = result
	}
	return byID
}
