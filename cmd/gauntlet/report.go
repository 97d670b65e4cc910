package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/report"
	"github.com/gauntlet-e2e/gauntlet/framework/report/page"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func newReportCommand(global *globalFlags) *cobra.Command {
	var artifacts string
	var strict bool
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
			if artifacts == "" && len(sources) == 1 && filepath.Base(sources[0].File) == "results.json" {
				artifacts = filepath.Dir(sources[0].File)
			}
			artifacts = cmp.Or(artifacts, "artifacts")
			screen := newDisplay(global.output, artifacts)
			screen.close()
			if err := saveMerged(command.Context(), artifacts, sources, merged, screen); err != nil {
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
			if whole := merged.Matrix; whole != nil && len(merged.Results) < whole.Cells {
				err = errors.Join(err, fmt.Errorf("these are only %d of the %d cells of %s", len(merged.Results), whole.Cells, whole.Name))
			}
			return statusFor(merged.Overall(strict), err)
		},
	}
	command.Flags().StringVar(&artifacts, "artifacts", "", "`folder` to write to (default: a single run's own, or else artifacts)")
	command.Flags().BoolVar(&strict, "strict", false, "exit with 3 if any cell was skipped")
	return command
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

func saveMerged(ctx context.Context, dir string, sources []report.Source, merged result.Results, screen *display) error {
	release, err := claimArtifacts(ctx, dir, screen)
	if err != nil {
		return err
	}
	defer release()
	for _, source := range sources {
		if len(sources) > 1 && isSameFile(source.File, filepath.Join(dir, "results.json")) {
			return fmt.Errorf("the merged results would replace the shard %s; name another folder with --artifacts", source.File)
		}
	}
	for _, source := range sources {
		if !isSameFile(filepath.Dir(source.File), dir) {
			err = errors.Join(err, report.CopyEvidence(source, dir))
		}
	}
	// A later release's results may have keys that writing them again would lose.
	if !isSameFile(sources[0].File, filepath.Join(dir, "results.json")) {
		err = errors.Join(err, writeResults(dir, merged))
	}
	return untested(errors.Join(err, writeReports(dir, merged)))
}

func isSameFile(one, other string) bool {
	first, firstErr := os.Stat(one)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

func writeResults(dir string, results result.Results) error {
	if err := removeFiles(dir, qualificationFile); err != nil {
		return err
	}
	recorder, err := report.NewMatrixRecorder(dir, results.Results, results.Matrix)
	if err == nil {
		_, err = recorder.Close()
	}
	return err
}

// writeReports writes the files that are for people.
func writeReports(dir string, results result.Results) error {
	evidence, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer evidence.Close()
	return errors.Join(
		writeWhole(dir, pageFile, func(out io.Writer) error { return page.Write(out, results, evidence.FS()) }),
		writeWhole(dir, summaryFile, func(out io.Writer) error { return report.Markdown(out, results) }),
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
