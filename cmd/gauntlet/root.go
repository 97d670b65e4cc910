package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "gauntlet",
		Short: "Test workloads against hardened Kubernetes",
		Long: `gauntlet starts a hardened Kubernetes cluster, proves that the hardening is on, deploys a workload,
and passes only if the workload gets as far as expected or is stopped by exactly the expected violations.

Exit status: 0 all matched, 1 a mismatch, 2 wrong input, 3 could not test.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	global := &globalFlags{}
	global.register(root)
	root.AddCommand(
		newRunCommand(global), newListCommand(global), newLintCommand(global), newSchemaCommand(),
		newDoctorCommand(global), newVersionCommand(global), newWorkerCommand(),
	)
	return root
}
