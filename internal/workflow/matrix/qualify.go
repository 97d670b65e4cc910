package matrix

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// RemoveQualification removes an earlier record, so that it is not mistaken for that of a run that ends early.
func RemoveQualification(dir string) error {
	folder, err := artifacts.Open(dir)
	if err != nil {
		return err
	}
	return folder.Remove(artifacts.QualificationFile)
}

// SaveQualification judges the results in dir, and writes the record and the reports beside them. e has the matrix's plan, and
// fault is what went wrong in its run. The record is nil if none could be made. Otherwise the error includes fault.
func (m Loaded) SaveQualification(ctx context.Context, e *execute.Execution, dir string, results resultfile.Results, fault error) (*Qualification, error) {
	screen := display.New(e.Output, dir)
	screen.Close()
	folder, err := execute.Claim(context.WithoutCancel(ctx), dir, screen)
	if err != nil {
		return nil, err
	}
	defer folder.Release()
	if err := folder.Check(artifacts.QualificationFile, artifacts.PageFile, artifacts.SummaryFile); err != nil {
		return nil, err
	}
	evidence, err := os.OpenRoot(dir)
	if err != nil {
		return nil, exit.Untested(err)
	}
	defer evidence.Close()
	record, err := m.Qualify(Claim{Cells: m.Cells, Inputs: e.Matrix.Inputs, Results: results, Artifacts: evidence.FS(), Now: time.Now(), Strict: e.Terms.Strict})
	if err != nil {
		return nil, err
	}
	if fault != nil {
		record.Qualified = false
		record.Objections = append(record.Objections, "the run did not end cleanly: "+fault.Error())
	}
	err = folder.Render(artifacts.QualificationFile, func(out io.Writer) error { return report.JSON(out, record) })
	return &record, errors.Join(fault, err, folder.WriteReports(results, record.Conclusion()))
}

// Qualification is the record on which a release is signed.
type Qualification struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Qualified  bool   `json:"qualified"`
	// Objections say why the release is not qualified.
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

// Waiver is something that the matrix allowed in a cell. Exactly one of the fields after Cell is set.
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
	// Strict allows no accepted gap and no exemption.
	Strict bool
}

// Qualify demands a pass, or a known failure that still holds, of every cell. The error is for a record that cannot be made.
func (m Matrix) Qualify(claim Claim) (Qualification, error) {
	digest, err := m.Digest(claim.Cells)
	if from := claim.Results.Matrix; err != nil || from == nil || from.Digest != digest {
		return Qualification{}, cmp.Or(err, fmt.Errorf("these results are not from %s and its scenarios as they are now; run it again", m.File))
	}
	document, err := fs.ReadFile(claim.Artifacts, resultfile.Name)
	q := Qualification{
		APIVersion: apiVersion, Kind: "Qualification", Date: claim.Now.UTC().Truncate(time.Second), Matrix: *claim.Results.Matrix,
		Inputs: []File{newFile(m.File, m.Text)}, Results: newFile(resultfile.Name, document), Objections: []string{}, Waivers: []Waiver{},
	}
	faults := []error{err}
	for _, file := range scenarioFiles(claim.Cells) {
		content, err := os.ReadFile(file)
		q.Inputs = append(q.Inputs, newFile(file, content))
		faults = append(faults, err)
	}
	byID := claim.Results.ByID()
	for _, cell := range claim.Cells {
		if outcome, found := byID[cell.ID]; found {
			if claim.Strict {
				outcome = verdict.ApplyStrict(outcome)
			}
			m.addCell(&q, m.Judge(cell, outcome, claim.Now), claim)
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

// addCell adds a cell to the record, with its objections and waivers.
func (m Matrix) addCell(q *Qualification, r result.Result, claim Claim) {
	object := func(text string) { q.Objections = append(q.Objections, r.ID+": "+text) }
	evidence, err := evidenceChecksums(claim.Artifacts, r.Artifacts)
	switch {
	case r.Verdict != result.Pass && !r.IsExcused():
		object(string(r.Verdict) + ": " + r.Reason)
	case len(r.Gaps) > 0:
		object("nothing judged " + r.Gaps[0].Object + ": " + r.Gaps[0].Reason)
	// Older releases of gauntlet wrote no list of gaps, and put them in notChecked.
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

func evidenceChecksums(artifacts fs.FS, dir string) ([]File, error) {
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

// hasFailure reports whether a cell failed without a known failure to excuse it.
func (q Qualification) hasFailure() bool {
	return slices.ContainsFunc(q.Cells, func(cell QualifiedCell) bool {
		return cell.Verdict == result.Fail && !slices.ContainsFunc(q.Waivers, func(waiver Waiver) bool { return waiver.Cell == cell.ID && waiver.KnownFailure != nil })
	})
}

// Conclusion returns the decision, for a report's headline and the exit status.
func (q Qualification) Conclusion() report.Conclusion {
	switch {
	case q.Qualified:
		return report.Conclusion{Verdict: result.Pass, Text: "qualified"}
	case q.hasFailure():
		return report.Conclusion{Verdict: result.Fail, Text: "not qualified", Reasons: q.Objections}
	default:
		return report.Conclusion{Verdict: result.Error, Text: "not qualified", Reasons: q.Objections}
	}
}

// isOf reports whether the record was made from this very results.json.
func (q Qualification) isOf(document []byte) bool {
	return q.Results.SHA256 == newFile("", document).SHA256
}
