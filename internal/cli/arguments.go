package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// withUsage adds the command's form to Cobra's count of arguments, which says nothing of what they are.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if err := check(command, arguments); err != nil {
			return fmt.Errorf("%w; write %s %s, or see %s --help", err, command.Parent().CommandPath(), command.Use, command.CommandPath())
		}
		return nil
	}
}
