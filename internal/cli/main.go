// Package cli has one file for each command. A command reads its flags, makes one call, and prints the answer.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Main runs the command that the arguments name, and returns its exit status.
func Main() int {
	// With a handler, a closed pipe fails the write instead of killing the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// Helm logs the values that it cannot merge.
	slog.SetDefault(slog.New(slog.DiscardHandler))

	err := newRootCommand().ExecuteContext(context.Background())
	status := exit.StatusOf(err)
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, report.Printable(err.Error()))
	}
	return int(status)
}
