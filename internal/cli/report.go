package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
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
			merged, err := matrix.Merge(paths, terms.Terms)
			if err != nil {
				return err
			}
			dir = cmp.Or(dir, merged.OwnFolder, "artifacts")
			screen := display.New(global.output, dir)
			screen.Close()
			if err := merged.Save(command.Context(), dir, screen); err != nil {
				return err
			}
			results := merged.Judged()
			for _, r := range results.Results {
				if r.Verdict == result.Fail || r.Verdict == result.Error || r.Flaky {
					screen.Result(r)
				}
			}
			screen.Summary(results, false)
			if global.output == display.JSON {
				err = report.JSON(command.OutOrStdout(), results)
			}
			if results.IsPartial() {
				err = errors.Join(err, fmt.Errorf("these are only %d of the %d cells of %s", len(results.Results), results.Matrix.Cells, results.Matrix.Name))
			}
			if len(merged.Conclusion.Reasons) > 0 {
				err = errors.Join(err, fmt.Errorf("%s: %s", merged.Conclusion.Text, merged.Conclusion.Reasons[0]))
			}
			return execute.StatusFor(merged.Conclusion.Verdict, err)
		},
	}
	command.Flags().StringVar(&dir, "artifacts", "", "`folder` to write to (default: a single run's own, or else artifacts)")
	terms.register(command)
	return command
}
