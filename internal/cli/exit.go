// Package cli has one file for each command. A command reads its flags, makes one call, and prints the answer.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Main runs the command that the arguments name, and returns its exit status.
func Main() int {
	// With a handler, a closed pipe fails the write instead of killing the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// Helm logs the values that it cannot merge.
	slog.SetDefault(slog.New(slog.DiscardHandler))

	err := newRootCommand().ExecuteContext(context.Background())
	status := statusOf(err)
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, report.Printable(err.Error()))
	}
	return int(status)
}

// exitStatus is part of the contract with scripts.
type exitStatus int

const (
	statusMatched  exitStatus = 0
	statusMismatch exitStatus = 1
	statusBadInput exitStatus = 2
	statusUntested exitStatus = 3
)

// exitError carries the status of a command that got past reading its input. Its cause is nil where the output already says it all.
type exitError struct {
	status exitStatus
	cause  error
}

func (e exitError) Error() string {
	if e.cause == nil {
		return ""
	}
	return e.cause.Error()
}

// untested marks a fault of the machine rather than of the user's input.
func untested(cause error) error {
	if cause == nil {
		return nil
	}
	return exitError{status: statusUntested, cause: cause}
}

func statusOf(err error) exitStatus {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.status
	}
	if err != nil {
		return statusBadInput
	}
	return statusMatched
}
