package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

// withoutEarlierReports takes the last run's reports away before a command so much as reads its input, so that no signal or fault
// leaves them to be taken for this run's. They come back if the input is wrong, since nothing has run then.
func withoutEarlierReports(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, arguments []string) error {
		restore, err := withdrawReports(command)
		if err != nil {
			return err
		}
		err = run(command, arguments)
		if _, hasRun := errors.AsType[exit.Error](err); err != nil && !hasRun {
			return errors.Join(err, restore())
		}
		return err
	}
}

func withdrawReports(command *cobra.Command) (restore func() error, _ error) {
	isSet := func(name string) bool {
		flag := command.Flags().Lookup(name)
		return flag != nil && flag.Changed && flag.Value.String() != "false"
	}
	dir := command.Flag("artifacts").Value.String()
	nothing := func() error { return nil }
	lock := execute.FolderLock(dir)
	defer func() { _ = lock.Close() }()
	// With these flags the command runs nothing.
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || slices.ContainsFunc([]string{"dry-run", "emit", "results"}, isSet) {
		return nothing, nil
	}
	// Those of a run that is under way are not the last run's.
	if locked, err := lock.TryLock(); err == nil && !locked {
		return nothing, nil
	}
	folder, err := artifacts.Open(dir)
	if err != nil {
		return nil, err
	}
	reports := artifacts.Reports()
	if isSet("resume") || isSet("failed") {
		reports = artifacts.DerivedReports()
	}
	restore, err = folder.Withdraw(reports...)
	return restore, exit.Untested(err)
}
