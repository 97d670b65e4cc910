// Package qualification defines qualification.json, and the checksums that tie it to its input and its evidence.
package qualification

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Kind is the record's kind.
const Kind = "Qualification"

// Record is the document on which a release is signed.
type Record struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Qualified  bool   `json:"qualified"`
	// Objections say why the release is not qualified.
	Objections []string          `json:"objections"`
	Date       time.Time         `json:"date"`
	Matrix     resultfile.Matrix `json:"matrix"`
	// Inputs are the matrix, and the user's own scenarios, charts, values, manifests and policies. Their paths start at InputsAt,
	// which is relative to the record's folder.
	Inputs   []File `json:"inputs"`
	InputsAt string `json:"inputsAt,omitempty"`
	Results  File   `json:"results"`
	// Reports are the page and the summary that show this record. Logs are junit.xml, and the evidence that is no cell's own.
	Logs    []File   `json:"logs,omitempty"`
	Reports []File   `json:"reports,omitempty"`
	Waivers []Waiver `json:"waivers"`
	Cells   []Cell   `json:"cells"`
	// Checksum covers all the other keys. It shows an edit, but is no signature.
	Checksum string `json:"checksum,omitempty"`
}

// File is a path and the checksum of what was there.
type File struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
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

// Cell is the part of a result that a signature rests on.
type Cell struct {
	ID           string                `json:"id"`
	Verdict      result.Verdict        `json:"verdict"`
	Reason       string                `json:"reason,omitempty"`
	KnownFailure *result.KnownFailure  `json:"knownFailure,omitempty"`
	State        result.State          `json:"state"`
	Platform     string                `json:"platform,omitempty"`
	Modelled     []string              `json:"modelled,omitempty"`
	Product      *result.Product       `json:"product,omitempty"`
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

// NewFile returns the entry for a file with that content.
func NewFile(path string, content []byte) File {
	return File{Path: filepath.ToSlash(path), SHA256: fmt.Sprintf("%x", sha256.Sum256(content))}
}

// HasFailure reports whether a cell failed without a known failure to excuse it.
func (r Record) HasFailure() bool {
	return slices.ContainsFunc(r.Cells, func(cell Cell) bool {
		return cell.Verdict == result.Fail && !slices.ContainsFunc(r.Waivers, func(waiver Waiver) bool { return waiver.Cell == cell.ID && waiver.KnownFailure != nil })
	})
}

// IsFirstFormat reports whether a record is from before cells had platforms. Such a record has no checksum, and no verdicts but those
// of its results.
func (r Record) IsFirstFormat() bool {
	return r.Checksum == "" && !slices.ContainsFunc(r.Cells, func(cell Cell) bool { return cell.Platform != "" })
}

// Judged returns the results of the record's cells, with the verdicts that they have under its waivers.
func (r Record) Judged(results resultfile.Results) resultfile.Results {
	byID := results.ByID()
	judged := []result.Result{}
	isFirstFormat := r.IsFirstFormat()
	for _, cell := range r.Cells {
		one := byID[cell.ID]
		if !isFirstFormat {
			one = one.Ended(cell.Verdict, cell.Reason)
			one.KnownFailure = cell.KnownFailure
			one.Gaps = cell.Gaps
			one.Accepted = cell.Accepted
		}
		judged = append(judged, one)
	}
	results.Results = judged
	results.Matrix = &r.Matrix
	return results
}

// Seal sets the record's checksum.
func (r *Record) Seal() error {
	document, err := json.Marshal(r)
	checksum, sumErr := ChecksumOf(document)
	r.Checksum = checksum
	return errors.Join(err, sumErr)
}

// ChecksumOf returns the checksum that a record should have. It does not depend on the layout, or on which keys this release knows.
func ChecksumOf(document []byte) (string, error) {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(document, &keys); err != nil {
		return "", err
	}
	delete(keys, "checksum")
	compact, err := json.Marshal(keys)
	return NewFile("", compact).SHA256, err
}
