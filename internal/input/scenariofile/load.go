package scenariofile

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/text"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Load reads a scenario file, or every scenario in a folder and below it.
func Load(path string) ([]Scenario, error) {
	if disk := (files{}); disk.isDir(path) {
		return readFolder(disk, path)
	}
	return readFile(files{}, path)
}

// Matrices returns the matrix files at a path or below it, and whether anything else there looks like a scenario.
func Matrices(path string) (matrices []string, hasScenarios bool) {
	disk := files{}
	paths := []string{path}
	if disk.isDir(path) {
		paths, _, _ = disk.list(path)
	}
	for _, one := range paths {
		// Load reports what cannot be read.
		data, _ := disk.read(one)
		documents, _ := yamlfile.Documents(one, data)
		// One with a mistyped header counts too, so that it is reported as a matrix.
		isMatrix := len(documents) > 0 && strings.HasPrefix(strings.ToLower(documents[0].Get("kind").Value), "matri")
		if isMatrix && (one == path || strings.HasPrefix(documents[0].Get("apiVersion").Value, "gauntlet")) {
			matrices = append(matrices, one)
		} else {
			hasScenarios = hasScenarios || looksLikeScenario(one, data)
		}
	}
	return matrices, hasScenarios
}

// LoadFS reads every scenario in a file system, such as the built-in ones.
func LoadFS(tree fs.FS) ([]Scenario, error) {
	return readFolder(files{builtIn: tree}, ".")
}

var scenarioMarkPattern = regexp.MustCompile(`apiVersion\W+gauntlet/|kind\W+Scenario\b`)

// looksLikeScenario needs only one of a scenario's marks, so that a scenario with a typo is reported instead of skipped as a manifest.
func looksLikeScenario(path string, data []byte) bool {
	documents, err := yamlfile.Documents(path, data)
	if err != nil {
		// A binary file may be a scenario in an unknown encoding, so it is reported too.
		return scenarioMarkPattern.MatchString(text.Decode(data)) || errors.Is(err, yamlfile.ErrBinary)
	}
	return slices.ContainsFunc(documents, func(document yamlfile.Document) bool {
		gotKind := document.Get("kind").Value
		// A matrix or an artifacts folder may well be inside the folder of scenarios.
		ours := strings.HasPrefix(document.Get("apiVersion").Value, "gauntlet/") && !slices.Contains([]string{"Results", "Matrix", "Qualification", "Artifacts"}, gotKind)
		return ours || gotKind == kind || document.Get("cases").Kind == yamlfile.List
	})
}

func readFolder(files files, dir string) ([]Scenario, error) {
	paths, _, unreadable := files.list(dir)
	var scenarios []Scenario
	var faults []error
	for _, gap := range unreadable {
		faults = append(faults, fmt.Errorf("%s: %s, and may stand for scenarios; mend it, or name the others one by one", gap.File, gap.Reason))
	}
	for _, path := range paths {
		// Skip results.json, which for a matrix may be over the size limit.
		if filepath.Base(path) == resultfile.Name {
			continue
		}
		data, err := files.read(path)
		if err != nil {
			return nil, err
		}
		if looksLikeScenario(path, data) {
			found, err := readFile(files, path)
			scenarios = append(scenarios, found...)
			faults = append(faults, err)
		}
	}
	if len(faults) == 0 {
		return nil, fmt.Errorf("%s: this folder holds no scenario; one is a .yaml file with kind: %s", dir, kind)
	}
	return scenarios, errors.Join(faults...)
}

// readFile returns the scenarios in a file, one for each document.
func readFile(files files, file string) ([]Scenario, error) {
	data, err := files.read(file)
	if err != nil {
		return nil, err
	}
	scenarios, err := readScenarios(file, data)
	for i := range scenarios {
		scenarios[i].files = files
		if !files.embedded() {
			scenarios[i].File = file
		}
	}
	return scenarios, err
}
