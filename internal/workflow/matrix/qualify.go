package matrix

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Claim is what a qualification is made from.
type Claim struct {
	Cells []Cell
	// Inputs has each cell's checksum as its files are now, by ID.
	Inputs  map[string]string
	Results resultfile.Results
	// Artifacts has results.json and the evidence.
	Artifacts fs.FS
	Now       time.Time
	// ApplyWaivers judges a result by the matrix as it is now.
	ApplyWaivers func(result.Result) result.Result
}

// Qualify demands a pass, or a known failure that still holds, of every cell. A result counts as long as its cell deploys and expects
// what it did, whatever else in the matrix has changed. The error is for a record that cannot be made.
func (m Matrix) Qualify(claim Claim) (qualification.Record, error) {
	from := claim.Results.Matrix
	if from == nil || from.Name != m.Name {
		return qualification.Record{}, fmt.Errorf("these results are not from %s, whose name is %s; name those of that matrix, or run it", m.File, m.Name)
	}
	document, err := fs.ReadFile(claim.Artifacts, resultfile.Name)
	q := qualification.Record{
		APIVersion: apiVersion, Kind: qualification.Kind, Date: claim.Now.UTC().Truncate(time.Second), Matrix: *from,
		Results: qualification.NewFile(resultfile.Name, document), Objections: []string{}, Waivers: []qualification.Waiver{},
	}
	q.Matrix.Cells = len(claim.Cells)
	byID := claim.Results.ByID()
	for _, cell := range claim.Cells {
		if outcome, found := byID[cell.ID]; found {
			m.addCell(&q, claim.ApplyWaivers(outcome), claim)
		} else {
			q.Objections = append(q.Objections, cell.ID+": it has no result")
		}
	}
	if !slices.ContainsFunc(q.Cells, func(cell qualification.Cell) bool { return cell.Verdict == result.Pass }) {
		q.Objections = append(q.Objections, "no cell passed")
	}
	q.Qualified = len(q.Objections) == 0
	return q, err
}

// addCell adds a cell to the record, with its objections and waivers.
func (m Matrix) addCell(q *qualification.Record, r result.Result, claim Claim) {
	object := func(text string) { q.Objections = append(q.Objections, r.ID+": "+text) }
	evidence, err := evidenceChecksums(claim.Artifacts, r.Artifacts)
	switch {
	case r.Verdict != result.Pass && !r.IsExcused():
		object(string(r.Verdict) + ": " + report.WhyNotPassed(r))
	case len(r.Gaps) > 0:
		object("nothing judged " + r.Gaps[0].Object + ": " + r.Gaps[0].Reason)
	// Older releases of gauntlet wrote no list of gaps, and put them in notChecked.
	case r.Gaps == nil && len(r.NotChecked) > 0:
		object("it is from a release that did not account for all input, and it did not check " + r.NotChecked[0].Object + "; run it again")
	case r.Input != claim.Inputs[r.ID]:
		object("what it deploys has changed since it ran, or what it expects has, or that cannot be had here")
	case err != nil:
		object("its evidence cannot be read: " + err.Error())
	case len(evidence) == 0:
		object("its evidence is gone")
	case r.Flaky && slices.ContainsFunc(r.Earlier, func(attempt result.Attempt) bool { return attempt.Verdict == result.Fail }):
		object("it passed only after it had failed")
	}
	if r.IsExcused() {
		q.Waivers = append(q.Waivers, qualification.Waiver{Cell: r.ID, KnownFailure: r.KnownFailure})
	}
	for _, gap := range r.Accepted {
		q.Waivers = append(q.Waivers, qualification.Waiver{Cell: r.ID, Accepted: &gap})
	}
	for _, workload := range r.ExemptWorkloads() {
		q.Waivers = append(q.Waivers, qualification.Waiver{Cell: r.ID, Exempt: workload})
	}
	for _, entry := range r.Modelled {
		if slices.Contains(m.Accepted, entry) {
			q.Waivers = append(q.Waivers, qualification.Waiver{Cell: r.ID, Modelled: entry})
		} else if r.Verdict != result.Skip {
			object("it rests on a model of " + entry + "; run the real thing, or name it in acceptModelled")
		}
	}
	q.Cells = append(q.Cells, qualification.Cell{
		Reason: r.Reason, KnownFailure: r.KnownFailure, Platform: cmp.Or(report.PlatformOf(r).Name, "unknown"), Modelled: r.Modelled, Product: r.Product,
		ID: r.ID, Verdict: r.Verdict, State: r.State, Started: r.Started, Flaky: r.Flaky, Provider: r.Provider, Kubernetes: r.Kubernetes, RKE2: r.RKE2, Profiles: r.Profiles,
		Components: r.Components, ImageDigests: r.ImageDigests, Input: r.Input, Controls: r.Controls, Exempted: r.Exempted, NotChecked: r.NotChecked,
		Gaps: append([]result.Gap{}, r.Gaps...), Accepted: append([]result.Gap{}, r.Accepted...), Evidence: evidence,
	})
}

func evidenceChecksums(artifacts fs.FS, dir string) ([]qualification.File, error) {
	files := []qualification.File{}
	err := fs.WalkDir(artifacts, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(artifacts, path)
		files = append(files, qualification.NewFile(path, content))
		return err
	})
	return files, err
}
