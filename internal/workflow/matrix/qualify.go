package matrix

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Qualification is the record on which a release is signed.
type Qualification struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Qualified  bool   `json:"qualified"`
	// Objections say why it is not.
	Objections []string          `json:"objections"`
	Date       time.Time         `json:"date"`
	Matrix     resultfile.Matrix `json:"matrix"`
	// Inputs are the matrix and the user's scenarios. A cell's own Input also covers its manifests, charts and settings.
	Inputs  []File          `json:"inputs"`
	Results File            `json:"results"`
	Waivers []Waiver        `json:"waivers"`
	Cells   []QualifiedCell `json:"cells"`
}

// File is a path and the checksum of what was there.
type File struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

func newFile(path string, content []byte) File {
	return File{Path: filepath.ToSlash(path), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
}

// Waiver is something that the matrix has let stand in a cell. It has one of the fields after Cell.
type Waiver struct {
	Cell         string               `json:"cell"`
	Modelled     string               `json:"modelled,omitempty"`
	KnownFailure *result.KnownFailure `json:"knownFailure,omitempty"`
	Accepted     *result.Gap          `json:"accepted,omitempty"`
	// Exempt is a workload that only an exemption, a label or a grant admits.
	Exempt string `json:"exempt,omitempty"`
}

// QualifiedCell is the part of a result that a signature rests on.
type QualifiedCell struct {
	ID           string                `json:"id"`
	Verdict      result.Verdict        `json:"verdict"`
	State        result.State          `json:"state"`
	Started      time.Time             `json:"started,omitzero"`
	Flaky        bool                  `json:"flaky,omitempty"`
	Provider     string                `json:"provider"`
	Kubernetes   string                `json:"kubernetes"`
	RKE2         string                `json:"rke2,omitempty"`
	Profiles     []string              `json:"profiles"`
	Components   []result.Component    `json:"components,omitempty"`
	ImageDigests []result.ImageDigest  `json:"imageDigests,omitempty"`
	Input        string                `json:"input"`
	Controls     []result.Control      `json:"controls"`
	Exempted     []violation.Violation `json:"exempted"`
	NotChecked   []result.NotChecked   `json:"notChecked"`
	Gaps         []result.Gap          `json:"gaps"`
	Accepted     []result.Gap          `json:"accepted"`
	Evidence     []File                `json:"evidence"`
}

// Claim is what a qualification is made from.
type Claim struct {
	Cells []Cell
	// Inputs has each cell's checksum as its files are now, by ID.
	Inputs  map[string]string
	Results resultfile.Results
	// Artifacts has results.json and the evidence.
	Artifacts fs.FS
	Now       time.Time
	// Strict lets no accepted gap and no exemption stand.
	Strict bool
}

// Qualify demands a pass, or a known failure that still holds, of every cell. The error is for a record that cannot be made.
func (m Matrix) Qualify(claim Claim) (Qualification, error) {
	digest, err := m.Digest(claim.Cells)
	if from := claim.Results.Matrix; err != nil || from == nil || from.Digest != digest {
		return Qualification{}, cmp.Or(err, fmt.Errorf("these results are not from %s and its scenarios as they are now; run it again", m.File))
	}
	document, err := fs.ReadFile(claim.Artifacts, "results.json")
	q := Qualification{
		APIVersion: apiVersion, Kind: "Qualification", Date: claim.Now.UTC().Truncate(time.Second), Matrix: *claim.Results.Matrix,
		Inputs: []File{newFile(m.File, m.Text)}, Results: newFile("results.json", document), Objections: []string{}, Waivers: []Waiver{},
	}
	faults := []error{err}
	for _, file := range ScenarioFiles(claim.Cells) {
		content, err := os.ReadFile(file)
		q.Inputs = append(q.Inputs, newFile(file, content))
		faults = append(faults, err)
	}
	byID := claim.Results.ByID()
	for _, cell := range claim.Cells {
		if outcome, found := byID[cell.ID]; found {
			if claim.Strict {
				outcome = verdict.Strictly(outcome)
			}
			m.add(&q, m.Judge(cell, outcome, claim.Now), claim)
		} else {
			q.Objections = append(q.Objections, cell.ID+": it has no result")
		}
	}
	if claim.Results.Count(result.Pass) == 0 {
		q.Objections = append(q.Objections, "no cell passed")
	}
	q.Qualified = len(q.Objections) == 0
	return q, errors.Join(faults...)
}

func (m Matrix) add(q *Qualification, r result.Result, claim Claim) {
	object := func(text string) { q.Objections = append(q.Objections, r.ID+": "+text) }
	evidence, err := checksums(claim.Artifacts, r.Artifacts)
	switch {
	case r.Verdict != result.Pass && !r.IsExcused():
		object(string(r.Verdict) + ": " + r.Reason)
	case len(r.Gaps) > 0:
		object("nothing judged " + r.Gaps[0].Object + ": " + r.Gaps[0].Reason)
	// A result that has no list of gaps at all has them among what it did not check.
	case r.Gaps == nil && len(r.NotChecked) > 0:
		object("it is from a release that did not account for all input, and it did not check " + r.NotChecked[0].Object + "; run it again")
	case r.Input != claim.Inputs[r.ID]:
		object("what it deploys has changed since it ran, or cannot be had here, or it ran with another --accept-unchecked")
	case err != nil:
		object("its evidence cannot be read: " + err.Error())
	case len(evidence) == 0:
		object("its evidence is gone")
	case r.Flaky && slices.ContainsFunc(r.Earlier, func(attempt result.Attempt) bool { return attempt.Verdict == result.Fail }):
		object("it passed only after it had failed")
	case r.IsExcused():
		q.Waivers = append(q.Waivers, Waiver{Cell: r.ID, KnownFailure: r.KnownFailure})
	}
	for _, gap := range r.Accepted {
		q.Waivers = append(q.Waivers, Waiver{Cell: r.ID, Accepted: &gap})
	}
	for _, workload := range r.ExemptWorkloads() {
		q.Waivers = append(q.Waivers, Waiver{Cell: r.ID, Exempt: workload})
	}
	for _, entry := range r.Modelled {
		if slices.Contains(m.Accepted, entry) {
			q.Waivers = append(q.Waivers, Waiver{Cell: r.ID, Modelled: entry})
		} else if r.Verdict != result.Skip {
			object("it rests on a model of " + entry + "; run the real thing, or name it in acceptModelled")
		}
	}
	q.Cells = append(q.Cells, QualifiedCell{
		ID: r.ID, Verdict: r.Verdict, State: r.State, Started: r.Started, Flaky: r.Flaky, Provider: r.Provider, Kubernetes: r.Kubernetes, RKE2: r.RKE2, Profiles: r.Profiles,
		Components: r.Components, ImageDigests: r.ImageDigests, Input: r.Input, Controls: r.Controls, Exempted: r.Exempted, NotChecked: r.NotChecked,
		Gaps: append([]result.Gap{}, r.Gaps...), Accepted: append([]result.Gap{}, r.Accepted...), Evidence: evidence,
	})
}

func checksums(artifacts fs.FS, dir string) ([]File, error) {
	files := []File{}
	err := fs.WalkDir(artifacts, dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(artifacts, path)
		files = append(files, newFile(path, content))
		return err
	})
	return files, err
}

// HasFailure tells a release that is known to be unfit from one that has not been shown to be fit.
func (q Qualification) HasFailure() bool {
	return slices.ContainsFunc(q.Cells, func(cell QualifiedCell) bool {
		return cell.Verdict == result.Fail && !slices.ContainsFunc(q.Waivers, func(waiver Waiver) bool { return waiver.Cell == cell.ID && waiver.KnownFailure != nil })
	})
}

// Conclusion is the decision as a report's headline has it.
func (q Qualification) Conclusion() report.Conclusion {
	switch {
	case q.Qualified:
		return report.Conclusion{Verdict: result.Pass, Text: "qualified"}
	case q.HasFailure():
		return report.Conclusion{Verdict: result.Fail, Text: "not qualified", Reasons: q.Objections}
	default:
		return report.Conclusion{Verdict: result.Error, Text: "not qualified", Reasons: q.Objections}
	}
}

// IsOf reports whether the record was made from this very results.json.
func (q Qualification) IsOf(document []byte) bool {
	return q.Results.SHA256 == newFile("", document).SHA256
}
