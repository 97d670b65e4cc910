package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

func newDiffCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Say what has changed between two runs",
		Long: `Each argument is an artifacts folder, or its results.json. The exit status is 1 if a cell newly fails, is newly skipped
or has vanished, now rests on a model, has gained an exemption, an acceptance or a gap,
or has changed its verdict or its violations without being mended.`,
		Example: "  gauntlet diff last-night tonight",
		Args:    withUsage(cobra.ExactArgs(2)),
		RunE: func(command *cobra.Command, paths []string) error {
			older, olderErr := report.Read(paths[0])
			newer, newerErr := report.Read(paths[1])
			err := errors.Join(olderErr, newerErr)
			if err != nil {
				return err
			}
			diff := report.Compare(older.Results, newer.Results)
			err = global.print(command, diff, printText(report.Text{}.Diff(diff)))
			if diff.NeedsALook() {
				return exit.Error{Status: exit.Mismatch, Cause: err}
			}
			return exit.Untested(err)
		},
	}
}
