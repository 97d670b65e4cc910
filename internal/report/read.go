package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Source is a results document and the file that it was read from.
type Source struct {
	resultfile.Results
	File string
}

// Read takes a results document, or the folder that has it as results.json.
func Read(path string) (Source, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, resultfile.Name)
	}
	data, err := limit.ReadFileUpTo(path, limit.ResultsBytes)
	if err != nil {
		return Source{}, fmt.Errorf("%w; name a run's artifacts folder, or its results.json", err)
	}
	text, err := yamlfile.Text(path, data)
	if err != nil {
		return Source{}, err
	}
	source := Source{File: path}
	if err := json.Unmarshal([]byte(text), &source.Results); err != nil {
		at := yamlfile.Position{File: path}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at.Line = 1 + strings.Count(text[:syntax.Offset], "\n")
		}
		return Source{}, at.Errorf("this is not a whole results.json; copy it again from the run that wrote it: %w", err)
	}
	if source.APIVersion != resultfile.APIVersion || source.Kind != "Results" {
		return Source{}, fmt.Errorf("%s: this is not a results.json, which has apiVersion %s and kind Results", path, resultfile.APIVersion)
	}
	seen := map[string]bool{}
	for i, r := range source.Results.Results {
		if r.ID == "" || seen[r.ID] || !slices.Contains([]result.Verdict{result.Pass, result.Fail, result.Error, result.Skip}, r.Verdict) {
			return Source{}, fmt.Errorf("%s: result %d (%q) needs an id of its own, and one of the verdicts pass, fail, error and skip", path, i+1, r.ID)
		}
		seen[r.ID] = true
	}
	return source, nil
}
