package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
)

func completeWith[S ~string](command *cobra.Command, flag string, values []S) {
	words := make([]cobra.Completion, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	// This fails only for a flag that does not exist.
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// completeSelector offers the built-in scenarios, and their cases after a slash. With no match the shell offers files.
func completeSelector(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	builtIn, err := builtin.Select(nil)
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var words []cobra.Completion
	for _, scenario := range builtIn {
		if strings.HasPrefix(scenario.Name, typed) {
			words = append(words, cobra.CompletionWithDesc(scenario.Name, scenario.Summary))
		}
		for _, c := range scenario.Cases {
			if id := scenario.Name + "/" + c.Name; strings.HasPrefix(typed, scenario.Name) && strings.HasPrefix(id, typed) {
				words = append(words, cobra.CompletionWithDesc(id, c.Summary))
			}
		}
	}
	return words, cobra.ShellCompDirectiveDefault
}
