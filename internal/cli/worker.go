package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/execute"
)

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
