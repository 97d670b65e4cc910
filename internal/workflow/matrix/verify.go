package matrix

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// Verification is what Verify found.
type Verification struct {
	// Qualified is the record's own decision. It means nothing unless there are no changes.
	Qualified bool `json:"qualified"`
	// IsUnsealed is set for a record that has no checksum of its own.
	IsUnsealed bool `json:"unsealed,omitempty"`
	// Checked counts the checksums that were compared.
	Checked int      `json:"checked"`
	Changes []Change `json:"changes"`
	// Record is the SHA-256 of qualification.json, to compare with one that came another way.
	Record string `json:"record"`
}

// Change is a file that is not as the record has it.
type Change struct {
	Path string `json:"path"`
	// What is "changed", "missing" or "added", or why the file cannot be read.
	What    string `json:"what"`
	IsInput bool   `json:"input,omitempty"`
}

// Verify compares the checksums in a folder's record with the files. withInputs includes the matrix and the charts, which are not in
// the folder.
func Verify(dir string, withInputs bool) (Verification, error) {
	record, isWhole, err := readRecord(dir)
	if err != nil {
		return Verification{}, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Verification{}, err
	}
	defer root.Close()
	document, err := root.ReadFile(artifacts.QualificationFile)
	v := Verification{Qualified: record.Qualified, Checked: 1, Changes: []Change{}, Record: qualification.NewFile("", document).SHA256}
	if !isWhole {
		v.Changes = append(v.Changes, Change{Path: artifacts.QualificationFile, What: "changed"})
	}
	if record.Kind == "" {
		return v, err
	}
	v.IsUnsealed = record.Checksum == ""
	covered := []string{"cases", "clusters"}
	if v.IsUnsealed {
		covered = nil
		for _, cell := range record.Cells {
			covered = append(covered, execute.CaseDir(cell.ID))
		}
	}
	for _, name := range unrecorded(record, root.FS(), covered...) {
		v.Changes = append(v.Changes, Change{Path: name, What: "added"})
	}
	for _, file := range filesIn(record) {
		content, err := root.ReadFile(file.Path)
		v.compare(file, qualification.NewFile("", content), err, false)
	}
	for i := 0; withInputs && i < len(record.Inputs); i++ {
		now, err := findInput(record.Inputs[i].Path, filepath.Join(dir, record.InputsAt))
		v.compare(record.Inputs[i], now, err, true)
	}
	return v, err
}

func (v *Verification) compare(recorded, now qualification.File, err error, isInput bool) {
	v.Checked++
	change := Change{Path: recorded.Path, What: "changed", IsInput: isInput}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		change.What = "missing"
	case err != nil:
		change.What = "unreadable: " + err.Error()
	case now.SHA256 == recorded.SHA256:
		return
	}
	v.Changes = append(v.Changes, change)
}

// filesIn returns the files of its own folder that a record has checksums of.
func filesIn(record qualification.Record) []qualification.File {
	files := slices.Concat([]qualification.File{record.Results}, record.Reports, record.Logs)
	for _, cell := range record.Cells {
		files = append(files, cell.Evidence...)
	}
	return files
}

// unrecorded returns the files at or below the paths that the record does not have.
func unrecorded(record qualification.Record, folder fs.FS, paths ...string) (names []string) {
	isKnown := map[string]bool{}
	for _, file := range filesIn(record) {
		isKnown[file.Path] = true
	}
	for _, start := range paths {
		_ = fs.WalkDir(folder, start, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !isKnown[path] {
				names = append(names, path)
			}
			return nil
		})
	}
	return names
}

// findInput looks where the input was when the record was made, then in the working folder, and then among the built-in matrices.
func findInput(path, start string) (qualification.File, error) {
	candidates := []string{filepath.Join(start, path), path}
	if filepath.IsAbs(path) {
		candidates = candidates[1:]
	}
	for _, candidate := range candidates {
		if _, err := os.Stat(candidate); err == nil {
			return inputAt(candidate)
		}
	}
	if text, err := scenarios.Matrix(path); err == nil {
		return qualification.NewFile(path, text), nil
	}
	return qualification.File{}, fs.ErrNotExist
}

// inputAt returns the checksum of a file or, for a folder, that of the names and contents of its files.
func inputAt(path string) (qualification.File, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		content, err := limit.ReadFile(path)
		return qualification.NewFile(path, content), err
	}
	files, err := chart.FilesAt(path)
	if err != nil {
		files = chart.Files{}
		err = readVisible(files, &survey.Visited{}, path, "")
	}
	var listing strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&listing, "%s  %s\n", qualification.NewFile("", files[name]).SHA256, name)
	}
	return qualification.NewFile(path, []byte(listing.String())), err
}

// readVisible reads a folder that is no chart. It leaves out hidden files, and artifacts folders.
func readVisible(files chart.Files, visited *survey.Visited, dir, prefix string) error {
	if _, noRecord := os.Stat(filepath.Join(dir, artifacts.RecordFile)); noRecord == nil || !visited.Enter(dir) {
		return nil
	}
	entries := survey.List(dir)
	for _, path := range slices.DeleteFunc(entries.Paths(), survey.IsHidden) {
		var err error
		if name := prefix + filepath.Base(path); slices.Contains(entries.Folders, path) {
			err = readVisible(files, visited, path, name+"/")
		} else {
			files[name], err = limit.ReadFile(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
