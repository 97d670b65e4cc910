package main

import (
	"bytes"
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

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/limit"
	"github.com/gauntlet-e2e/gauntlet/framework/matrix"
	"github.com/gauntlet-e2e/gauntlet/framework/report"
	"github.com/gauntlet-e2e/gauntlet/framework/report/page"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
)

func newReportCommand(global *globalFlags) *cobra.Command {
	var artifacts string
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
			if artifacts == "" && len(sources) == 1 && filepath.Base(sources[0].File) == "results.json" {
				artifacts = filepath.Dir(sources[0].File)
			}
			artifacts = cmp.Or(artifacts, "artifacts")
			screen := newDisplay(global.output, artifacts)
			screen.close()
			if err := saveMerged(command.Context(), artifacts, sources, merged, conclusion, screen); err != nil {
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
	command.Flags().StringVar(&artifacts, "artifacts", "", "`folder` to write to (default: a single run's own, or else artifacts)")
	terms.register(command)
	return command
}

// applyTo adds the flags to the terms on which the results were made.
func (f *termsFlags) applyTo(results result.Results) result.Results {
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
func conclusionOf(sources []report.Source, merged result.Results) report.Conclusion {
	own := report.Conclude(merged)
	var record matrix.Qualification
	text, recordErr := limit.ReadFileUpTo(filepath.Join(filepath.Dir(sources[0].File), qualificationFile), limit.ResultsBytes)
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

func saveMerged(ctx context.Context, dir string, sources []report.Source, merged result.Results, conclusion report.Conclusion, screen *display) error {
	release, err := claimArtifacts(ctx, dir, screen)
	if err != nil {
		return err
	}
	defer release()
	for _, source := range sources {
		if len(sources) > 1 && survey.IsSame(source.File, filepath.Join(dir, "results.json")) {
			return fmt.Errorf("the merged results would replace the shard %s; name another folder with --artifacts", source.File)
		}
	}
	for _, source := range sources {
		if !survey.IsSame(filepath.Dir(source.File), dir) {
			err = errors.Join(err, report.CopyEvidence(source, dir))
		}
	}
	// A later release's results may have keys that writing them again would lose.
	if !survey.IsSame(sources[0].File, filepath.Join(dir, "results.json")) {
		err = errors.Join(err, writeResults(dir, merged))
	}
	return untested(errors.Join(err, writeReports(dir, merged, conclusion)))
}

func writeResults(dir string, results result.Results) error {
	if err := removeFiles(dir, qualificationFile); err != nil {
		return err
	}
	recorder, err := report.NewRecorder(dir, nil, func([]result.Result) result.Results { return results })
	if err == nil {
		_, err = recorder.Close()
	}
	return err
}

// writeReports writes the files that are for people.
func writeReports(dir string, results result.Results, conclusion report.Conclusion) error {
	evidence, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer evidence.Close()
	return errors.Join(
		writeWhole(dir, pageFile, func(out io.Writer) error { return page.Write(out, results, conclusion, evidence.FS()) }),
		writeWhole(dir, summaryFile, func(out io.Writer) error { return report.Markdown(out, results, conclusion) }),
	)
}

// writeWhole leaves the earlier file or the new one, and never a part.
func writeWhole(dir, name string, write func(io.Writer) error) error {
	var content bytes.Buffer
	err := write(&content)
	if err == nil {
		err = renameio.WriteFile(filepath.Join(dir, name), content.Bytes(), 0o644, renameio.WithTempDir(dir))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}
