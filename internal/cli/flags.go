package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

// globalFlags apply to every command.
type globalFlags struct {
	output                  display.Format
	cache, mirror, binaries string
	offline                 bool
}

func (g *globalFlags) register(root *cobra.Command) {
	g.output = display.Text
	flags := root.PersistentFlags()
	flags.VarP(&g.output, "output", "o", "with json, print one document, and all else to standard error")
	flags.StringVar(&g.cache, "cache", "", "`folder` for downloaded programs (GAUNTLET_CACHE; default ~/.cache/gauntlet)")
	flags.StringVar(&g.mirror, "mirror", "", "`folder or URL` to look in before an upstream site (GAUNTLET_MIRROR)")
	flags.StringVar(&g.binaries, "binaries", "", "`folder` of your own Kubernetes programs (GAUNTLET_BINARIES)")
	flags.BoolVar(&g.offline, "offline", false, "contact no download site or registry; a mirror and micromamba still serve (GAUNTLET_OFFLINE=1)")
	completeWith(root, "output", []display.Format{display.Text, display.JSON})
}

// given returns the flags that the user has set.
func given(command *cobra.Command) environment.Flags {
	flags := environment.Flags{}
	command.Flags().Visit(func(flag *pflag.Flag) { flags[flag.Name] = flag.Value.String() })
	return flags
}
