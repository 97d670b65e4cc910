package matrix

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Merged is the results of one or more shards or runs, put together.
type Merged struct {
	Results    resultfile.Results
	Conclusion report.Conclusion
	// OwnFolder is the artifacts folder that the results came from, if there is exactly one.
	OwnFolder string
	sources   []report.Source
}

// Merge reads the results at the paths. The terms are added to those that the runs had.
func Merge(paths []string, terms resultfile.Terms) (Merged, error) {
	sources, err := readSources(paths)
	if err != nil {
		return Merged{}, err
	}
	results, err := report.Merge(sources)
	if err != nil {
		return Merged{}, err
	}
	results.AllowSkips = results.AllowSkips || terms.AllowSkips
	results.Strict = results.Strict || terms.Strict
	if results.Strict {
		results.Results = slices.Clone(results.Results)
		for i, one := range results.Results {
			results.Results[i] = verdict.ApplyStrict(one)
		}
	}
	merged := Merged{Results: results, Conclusion: report.Conclude(results), sources: sources}
	merged.takeQualification()
	if len(sources) == 1 && filepath.Base(sources[0].File) == resultfile.Name {
		merged.OwnFolder = filepath.Dir(sources[0].File)
	}
	return merged, nil
}

// takeQualification takes the decision of qualify, if it was made on exactly these results and still holds.
func (m *Merged) takeQualification() {
	file := m.sources[0].File
	record, isWhole, err := readRecord(filepath.Dir(file))
	if err != nil || !isWhole || len(m.sources) > 1 {
		return
	}
	if document, err := os.ReadFile(file); err != nil || record.Results != qualification.NewFile(resultfile.Name, document) {
		return
	}
	judged := record.Judged(m.Results)
	isWaived := func(r result.Result) bool { return verdict.ApplyStrict(r).Verdict != r.Verdict }
	if record.Qualified && (report.Conclude(judged).Verdict != result.Pass || judged.Strict && slices.ContainsFunc(judged.Results, isWaived)) {
		return
	}
	m.Conclusion = report.ConcludeRecord(record)
}

// Judged returns the results with the verdicts on which the conclusion rests.
func (m Merged) Judged() resultfile.Results {
	if record := m.Conclusion.Record; record != nil {
		return record.Judged(m.Results)
	}
	return m.Results
}

// readSources takes each path as a results.json, an artifacts folder, or a folder of artifacts folders.
func readSources(paths []string) (sources []report.Source, _ error) {
	for _, path := range paths {
		files := []string{path}
		if _, err := os.Stat(filepath.Join(path, "results.json")); err != nil {
			if below, _ := fs.Glob(os.DirFS(path), "*/results.json"); len(below) > 0 {
				files = nil
				for _, file := range below {
					files = append(files, filepath.Join(path, file))
				}
			}
		}
		for _, file := range files {
			source, err := report.Read(file)
			if err != nil {
				return nil, err
			}
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// Save writes the merged results to dir, with the evidence of every shard and the reports.
func (m Merged) Save(ctx context.Context, dir string, screen *display.Display) error {
	folder, err := execute.Claim(ctx, dir, screen)
	if err != nil {
		return err
	}
	defer folder.Release()
	names := []string{artifacts.PageFile, artifacts.SummaryFile}
	// Results in place are not written again: a later release of gauntlet may have added keys that would be lost.
	isInPlace := survey.IsSame(m.sources[0].File, filepath.Join(dir, resultfile.Name))
	if !isInPlace {
		names = append(names, resultfile.Name, artifacts.JUnitFile)
	}
	var copies []func() error
	for _, source := range m.sources {
		if len(m.sources) > 1 && survey.IsSame(source.File, filepath.Join(dir, resultfile.Name)) {
			return fmt.Errorf("the merged results would replace the shard %s; name another folder with --artifacts", source.File)
		}
		if survey.IsSame(filepath.Dir(source.File), dir) {
			continue
		}
		from, err := artifacts.Open(filepath.Dir(source.File))
		if err != nil {
			return err
		}
		for _, evidence := range evidenceOf(source, from) {
			names = append(names, evidence)
			copies = append(copies, func() error { return folder.Copy(from, evidence) })
		}
	}
	if err := folder.Check(names...); err != nil {
		return err
	}
	for _, copyEvidence := range copies {
		err = errors.Join(err, copyEvidence())
	}
	if !isInPlace {
		err = errors.Join(err, folder.WriteResults(m.Results))
	}
	// The record vouches for the reports beside it, so they stay as they are.
	if record := m.Conclusion.Record; isInPlace && record != nil && len(record.Reports) > 0 && folder.Owns(artifacts.PageFile) && folder.Owns(artifacts.SummaryFile) {
		return nil
	}
	// The record stays behind, so the page must not refer to it.
	if record := m.Conclusion.Record; !isInPlace && record != nil {
		record.Results = qualification.File{}
	}
	return exit.Untested(errors.Join(err, folder.WriteReports(m.Judged(), m.Conclusion)))
}

// evidenceOf returns the clusters' folders, and those that the results name. A shard may have come as its results.json alone.
func evidenceOf(source report.Source, from *artifacts.Folder) []string {
	named := map[string]bool{}
	for _, r := range source.Results.Results {
		named[r.Artifacts] = true
		for _, attempt := range r.Earlier {
			named[attempt.Artifacts] = true
		}
	}
	return slices.DeleteFunc(from.EvidenceDirs(), func(dir string) bool { return !named[dir] && !strings.HasPrefix(dir, "clusters/") })
}
