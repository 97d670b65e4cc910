package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/report"
)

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
		newRunCommand(global), newListCommand(global), newLintCommand(global), newSchemaCommand(),
		newDoctorCommand(global), newPreflightCommand(global), newVersionCommand(global), newWorkerCommand(),
		newCheckCommand(global), newTriageCommand(global), newReproCommand(global),
		newMatrixCommand(global), newQualifyCommand(global), newReportCommand(global), newDiffCommand(global), newBisectCommand(global),
		newUpCommand(global), newDownCommand(global), newCleanCommand(global), newFetchCommand(global), newImageCommand(global),
	)
	root.InitDefaultCompletionCmd()
	// The scripts for completion have taken the plain output by now.
	root.SetOut(report.Printer{Writer: os.Stdout})
	root.SetErr(report.Printer{Writer: os.Stderr})
	for _, command := range root.Commands() {
		if runsCases := command.Flags().Lookup("parallel") != nil; runsCases {
			command.RunE = withoutEarlierReports(command.RunE)
		}
		// Left alone, a command that only groups others answers a wrong word with its help and success.
		if !command.Runnable() {
			command.Args, command.RunE = cobra.NoArgs, func(command *cobra.Command, _ []string) error { return command.Help() }
		}
	}
	return root
}

// refuseEmptyFlags keeps a CI job whose variable is unset from passing on the scenario's own version or profile.
func refuseEmptyFlags(command *cobra.Command, _ []string) error {
	for _, name := range []string{
		"kubernetes", "profile", "namespace", "artifacts", "rke2", "config", "kubeconfig", "context", "rancher-url", "component", "shard", "cell", "run", "results", "emit",
		"cluster", "out", "name", "values", "set", "repo", "admission-config", "exempt-namespace",
	} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[]") == "" {
			return fmt.Errorf("--%s is empty; give it a value or leave it out", name)
		}
	}
	return nil
}
