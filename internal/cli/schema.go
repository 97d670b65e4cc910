package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema [scenario | matrix]",
		Short:     "Print the JSON Schema of a scenario or a matrix, for editors",
		Example:   "  gauntlet schema > scenario.schema.json\n  gauntlet schema matrix > matrix.schema.json",
		ValidArgs: []string{"scenario", "matrix"},
		Args:      withUsage(cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs)),
		RunE: func(command *cobra.Command, kinds []string) (err error) {
			schema := scenariofile.Schema()
			if slices.Contains(kinds, "matrix") {
				schema, err = matrix.Schema()
			}
			if err == nil {
				_, err = io.WriteString(command.OutOrStdout(), schema)
			}
			return exit.Untested(err)
		},
	}
}
