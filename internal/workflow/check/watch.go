package check

import (
	"errors"
	"fmt"
	"io"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/watch"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Watch checks again whenever a file changes, on clusters that stay up, until it is interrupted. It then returns the last check's status.
// prepare reads the options afresh, and files are all that they name.
func Watch(interrupts execute.Interrupts, e *execute.Execution, files []string, prepare func() (Options, error), screen io.Writer) (last error) {
	closeClusters := e.KeepClustersUp()
	defer func() { last = errors.Join(last, exit.Untested(closeClusters())) }()

	watched := watch.Set{Paths: files, Except: e.Settings.Artifacts}
	for {
		seen := watched.Look()
		options, err := prepare()
		var cells []Cell
		if err == nil {
			cells, err = options.cells()
		}
		if err == nil {
			err = options.run(interrupts, e, cells)
		}
		if interrupts.Stop.Err() != nil {
			return err
		}
		if err != nil && err.Error() != "" {
			fmt.Fprintln(screen, "gauntlet:", report.Printable(err.Error()))
		}
		// A kustomization may use files from anywhere.
		for _, cell := range cells {
			for _, one := range cell.input.sources {
				watched.Add(one.path, seen)
			}
		}
		fmt.Fprintln(screen, "\nWatching for changes. Press Ctrl-C to end.")
		changed := watched.AwaitChange(interrupts.Stop, seen)
		if changed == "" && err == nil {
			return nil
		}
		if changed == "" {
			return exit.Error{Status: exit.StatusOf(err)}
		}
		fmt.Fprintf(screen, "\n%s has changed.\n", report.Printable(changed))
	}
}
