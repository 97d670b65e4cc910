package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"
)

// Load reads a scenario file, or every scenario in a folder and below it.
func Load(path string) ([]Scenario, error) {
	if disk := (files{}); disk.isDir(path) {
		return readFolder(disk, path)
	}
	return readFile(files{}, path)
}

// LoadFS reads every scenario in a file system, such as the built-in ones.
func LoadFS(tree fs.FS) ([]Scenario, error) {
	return readFolder(files{builtIn: tree}, ".")
}

// Any one of these marks a file as meant to be a scenario, so that one with a typing error is reported, and not passed
// over as a manifest.
var scenarioMarkPattern = regexp.MustCompile(
	`(?m)^\s{0,4}(?:"?apiVersion"?:\s*["']?gauntlet/|"?kind"?:\s*["']?Scenario\b)|^cases:|"kind"\s*:\s*"Scenario"`)

// An artifacts folder may well be inside the folder of scenarios.
var resultsMarkPattern = regexp.MustCompile(`"kind"\s*:\s*"Results"`)

func readFolder(files files, dir string) ([]Scenario, error) {
	paths, err := files.list(dir)
	if err != nil {
		return nil, err
	}
	var scenarios []Scenario
	var faults []error
	for _, path := range paths {
		data, err := files.read(path)
		if err != nil {
			return nil, err
		}
		text, err := yamlfile.Text(path, data)
		if err != nil {
			text = string(data)
		}
		if scenarioMarkPattern.MatchString(text) && !resultsMarkPattern.MatchString(text) {
			found, err := readFile(files, path)
			scenarios, faults = append(scenarios, found...), append(faults, err)
		}
	}
	if len(faults) == 0 {
		return nil, fmt.Errorf("%s: this folder holds no scenario; one is a .yaml file with kind: %s", dir, kind)
	}
	return scenarios, errors.Join(faults...)
}
