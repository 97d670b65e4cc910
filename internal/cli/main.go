// Package cli has the commands and their flags. A command reads its flags, calls a workflow, and prints the answer.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

// Main runs the command that the arguments name, and returns its exit status.
func Main() int {
	// With a handler, a closed pipe fails the write instead of killing the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// Helm logs the values that it cannot merge.
	slog.SetDefault(slog.New(slog.DiscardHandler))

	defer runtime.KeepAlive(tuneGarbageCollector())
	root := newRootCommand()
	if filepath.Base(os.Args[0]) == pluginName {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl gauntlet"}
	}
	err := root.ExecuteContext(context.Background())
	status := exit.StatusOf(err)
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, report.Printable(err.Error()))
	}
	return int(status)
}

// tuneGarbageCollector lets the heap grow by a tenth between collections, where the default would double the memory of a large input.
// The ballast keeps a small heap from being collected all the time. It is never written to, and so takes no memory.
func tuneGarbageCollector() (ballast []byte) {
	const growthPercent, ballastBytes = 10, 160 << 20
	if os.Getenv("GOGC") != "" {
		return nil
	}
	debug.SetGCPercent(growthPercent)
	return make([]byte, ballastBytes)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gauntlet",
		Short: "Test workloads against hardened Kubernetes",
		Long: `gauntlet starts a hardened Kubernetes cluster, proves that the hardening is on, deploys a workload,
and passes only if the workload gets as far as expected or is stopped by exactly the expected violations.

Exit status: 0 all matched, 1 a mismatch, 2 wrong input, 3 could not test.`,
		Version:           buildVersion(),
		PersistentPreRunE: refuseEmptyFlags,
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	global := &globalFlags{}
	global.register(root)
	root.AddCommand(
		newInitCommand(global), newRunCommand(global), newListCommand(global), newLintCommand(global), newSchemaCommand(),
		newDoctorCommand(global), newPreflightCommand(global), newVersionCommand(global), newWorkerCommand(),
		newCheckCommand(global), newImpactCommand(global), newTriageCommand(global), newReproCommand(global),
		newMatrixCommand(global), newQualifyCommand(global), newReportCommand(global), newDiffCommand(global), newBisectCommand(global),
		newUpCommand(global), newDownCommand(global), newCleanCommand(global), newFetchCommand(global), newImageCommand(global),
	)
	root.InitDefaultCompletionCmd()
	// The completion commands have captured the plain output by now, so their scripts are not escaped.
	root.SetOut(report.Printer{Writer: os.Stdout})
	root.SetErr(report.Printer{Writer: os.Stderr})
	for _, command := range root.Commands() {
		// By default, a command that only groups others answers an unknown word with its help and exit status 0.
		if !command.Runnable() {
			command.Args = cobra.NoArgs
			command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
		}
	}
	return root
}

// newWorkerCommand is the hidden command with which gauntlet starts itself for each cluster.
func newWorkerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    execute.WorkerCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return execute.RunWorker(command.Context(), os.Stdin)
		},
	}
}
