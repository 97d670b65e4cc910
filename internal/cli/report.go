package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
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
			screen := display.New(global.output, dir)
			screen.Close()
			if err := execute.SaveMerged(command.Context(), dir, sources, merged, conclusion, screen); err != nil {
				return err
			}
			for _, r := range merged.Results {
				if r.Verdict == result.Fail || r.Verdict == result.Error || r.Flaky {
					screen.Result(r)
				}
			}
			screen.Summary(merged, false)
			if global.output == display.JSON {
				err = report.JSON(command.OutOrStdout(), merged)
			}
			if merged.IsPartial() {
				err = errors.Join(err, fmt.Errorf("these are only %d of the %d cells of %s", len(merged.Results), merged.Matrix.Cells, merged.Matrix.Name))
			}
			if len(conclusion.Reasons) > 0 {
				err = errors.Join(err, fmt.Errorf("%s: %s", conclusion.Text, conclusion.Reasons[0]))
			}
			return execute.StatusFor(conclusion.Verdict, err)
		},
	}
	command.Flags().StringVar(&dir, "artifacts", "", "`folder` to write to (default: a single run's own, or else artifacts)")
	terms.register(command)
	return command
}

// applyTo adds the flags to the terms on which the results were made.
func (f *termsFlags) applyTo(results resultfile.Results) resultfile.Results {
	results.AllowSkips = results.AllowSkips || f.AllowSkips
	results.Strict = results.Strict || f.Strict
	if results.Strict {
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
