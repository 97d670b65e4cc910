package execute

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/page"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

func SaveMerged(ctx context.Context, dir string, sources []report.Source, merged resultfile.Results, conclusion report.Conclusion, screen *display.Display) error {
	folder, err := Claim(ctx, dir, screen)
	if err != nil {
		return err
	}
	defer folder.Release()
	names := []string{artifacts.PageFile, artifacts.SummaryFile}
	// A later release's results may have keys that writing them again would lose.
	isInPlace := survey.IsSame(sources[0].File, filepath.Join(dir, resultfile.Name))
	if !isInPlace {
		names = append(names, resultfile.Name, artifacts.JUnitFile)
	}
	var copies []func() error
	for _, source := range sources {
		if len(sources) > 1 && survey.IsSame(source.File, filepath.Join(dir, resultfile.Name)) {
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
		err = errors.Join(err, WriteResults(folder, merged))
	}
	return exit.Untested(errors.Join(err, WriteReports(folder, merged, conclusion)))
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

func WriteResults(folder Folder, results resultfile.Results) error {
	if err := folder.Remove(artifacts.Reports()...); err != nil {
		return err
	}
	recorder, err := report.NewRecorder(folder.Dir, nil, func([]result.Result) resultfile.Results { return results })
	if err == nil {
		_, err = recorder.Close()
	}
	return err
}

// WriteReports writes the files that are for people.
func WriteReports(folder Folder, results resultfile.Results, conclusion report.Conclusion) error {
	evidence, err := os.OpenRoot(folder.Dir)
	if err != nil {
		return err
	}
	defer evidence.Close()
	return errors.Join(
		folder.Render(artifacts.PageFile, func(out io.Writer) error { return page.Write(out, results, conclusion, evidence.FS()) }),
		folder.Render(artifacts.SummaryFile, func(out io.Writer) error { return report.Markdown(out, results, conclusion) }),
	)
}
