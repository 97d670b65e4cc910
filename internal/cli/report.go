package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/page"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

func newReportCommand(global *globalFlags) *cobra.Command {
	var dir string
	var terms termsFlags
	command := &cobra.Command{
		Use:   "report RESULTS...",
		Short: "Merge a matrix's shards, and write report.html and summary.md",
		Long: `Each argument is an artifacts folder, its results.json, or a folder of such folders. Shards are merged with their evidence,
and a missing, repeated or foreign one is refused. The exit status is that of the run.`,
		Example: "  gauntlet report shard-1 shard-2 shard-3 --artifacts merged\n  gauntlet report artifacts",
		Args:    withUsage(cobra.MinimumNArgs(1)),
		RunE: func(command *cobra.Command, paths []string) error {
			sources, err := readSources(paths)
			if err != nil {
				return err
			}
			merged, err := report.Merge(sources)
			if err != nil {
				return err
			}
			merged = terms.applyTo(merged)
			conclusion := conclusionOf(sources, merged)
			if dir == "" && len(sources) == 1 && filepath.Base(sources[0].File) == "results.json" {
				dir = filepath.Dir(sources[0].File)
			}
			dir = cmp.Or(dir, "artifacts")
			screen := newDisplay(global.output, dir)
			screen.close()
			if err := saveMerged(command.Context(), dir, sources, merged, conclusion, screen); err != nil {
				return err
			}
			for _, r := range merged.Results {
				if r.Verdict == result.Fail || r.Verdict == result.Error || r.Flaky {
					screen.result(r)
				}
			}
			screen.summary(merged, false)
			if global.output == formatJSON {
				err = report.JSON(command.OutOrStdout(), merged)
			}
			if merged.IsPartial() {
				err = errors.Join(err, fmt.Errorf("these are only %d of the %d cells of %s", len(merged.Results), merged.Matrix.Cells, merged.Matrix.Name))
			}
			if len(conclusion.Reasons) > 0 {
				err = errors.Join(err, fmt.Errorf("%s: %s", conclusion.Text, conclusion.Reasons[0]))
			}
			return statusFor(conclusion.Verdict, err)
		},
	}
	command.Flags().StringVar(&dir, "artifacts", "", "`folder` to write to (default: a single run's own, or else artifacts)")
	terms.register(command)
	return command
}

// applyTo adds the flags to the terms on which the results were made.
func (f *termsFlags) applyTo(results resultfile.Results) resultfile.Results {
	results.AllowSkips = results.AllowSkips || f.AllowSkips
	if results.Strict = results.Strict || f.Strict; results.Strict {
		results.Results = slices.Clone(results.Results)
		for i, one := range results.Results {
			results.Results[i] = verdict.Strictly(one)
		}
	}
	return results
}

// conclusionOf takes the decision of qualify, where that was made on these very results and they still stand.
func conclusionOf(sources []report.Source, merged resultfile.Results) report.Conclusion {
	own := report.Conclude(merged)
	var record matrix.Qualification
	text, recordErr := limit.ReadFileUpTo(filepath.Join(filepath.Dir(sources[0].File), artifacts.QualificationFile), limit.ResultsBytes)
	if recordErr != nil || len(sources) > 1 || json.Unmarshal(text, &record) != nil {
		return own
	}
	if document, err := os.ReadFile(sources[0].File); err != nil || !record.IsOf(document) || record.Qualified && own.Verdict != result.Pass {
		return own
	}
	return record.Conclusion()
}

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

func saveMerged(ctx context.Context, dir string, sources []report.Source, merged resultfile.Results, conclusion report.Conclusion, screen *display) error {
	folder, err := claimArtifacts(ctx, dir, screen)
	if err != nil {
		return err
	}
	defer folder.release()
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
			names, copies = append(names, evidence), append(copies, func() error { return folder.Copy(from, evidence) })
		}
	}
	if err := folder.Check(names...); err != nil {
		return err
	}
	for _, copyEvidence := range copies {
		err = errors.Join(err, copyEvidence())
	}
	if !isInPlace {
		err = errors.Join(err, writeResults(folder, merged))
	}
	return untested(errors.Join(err, writeReports(folder, merged, conclusion)))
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

func writeResults(folder claimedFolder, results resultfile.Results) error {
	if err := folder.Remove(artifacts.Reports()...); err != nil {
		return err
	}
	recorder, err := report.NewRecorder(folder.Dir, nil, func([]result.Result) resultfile.Results { return results })
	if err == nil {
		_, err = recorder.Close()
	}
	return err
}

// writeReports writes the files that are for people.
func writeReports(folder claimedFolder, results resultfile.Results, conclusion report.Conclusion) error {
	evidence, err := os.OpenRoot(folder.Dir)
	if err != nil {
		return err
	}
	defer evidence.Close()
	return errors.Join(
		folder.write(artifacts.PageFile, func(out io.Writer) error { return page.Write(out, results, conclusion, evidence.FS()) }),
		folder.write(artifacts.SummaryFile, func(out io.Writer) error { return report.Markdown(out, results, conclusion) }),
	)
}
