package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
)

// globalFlags apply to every command.
type globalFlags struct {
	output                             display.Format
	cache, mirror, binaries, authority string
	offline, plainHTTP                 bool
}

func (g *globalFlags) register(root *cobra.Command) {
	g.output = display.Text
	flags := root.PersistentFlags()
	flags.VarP(&g.output, "output", "o", "with json, print one document, and all else to standard error")
	flags.StringVar(&g.cache, "cache", "", "`folder` for downloaded programs (GAUNTLET_CACHE; default ~/.cache/gauntlet)")
	flags.StringVar(&g.mirror, "mirror", "", "`folder or URL` to look in before an upstream site (GAUNTLET_MIRROR)")
	flags.StringVar(&g.binaries, "binaries", "", "`folder` of your own Kubernetes programs (GAUNTLET_BINARIES)")
	flags.BoolVar(&g.offline, "offline", false, "contact no download site or registry; a mirror and micromamba still serve (GAUNTLET_OFFLINE=1)")
	flags.StringVar(&g.authority, "ca-file", "", "`file` with a private authority of a mirror or of charts, in PEM (GAUNTLET_CA_FILE)")
	flags.BoolVar(&g.plainHTTP, "plain-http", false, "reach registries of charts without TLS (GAUNTLET_PLAIN_HTTP=1)")
	completeWith(root, "output", []display.Format{display.Text, display.JSON})
}

// given returns the flags that the user has set.
func given(command *cobra.Command) environment.Flags {
	flags := environment.Flags{}
	command.Flags().Visit(func(flag *pflag.Flag) { flags[flag.Name] = flag.Value.String() })
	return flags
}

// print writes a command's answer to standard output: the document with -o json, and otherwise what text writes.
func (g *globalFlags) print(command *cobra.Command, document any, text func(out io.Writer) error) error {
	if g.output == display.JSON {
		return report.JSON(command.OutOrStdout(), document)
	}
	return text(command.OutOrStdout())
}

// printText is for print, where the answer's text is known already.
func printText(text string) func(io.Writer) error {
	return func(out io.Writer) error {
		_, err := io.WriteString(out, text)
		return err
	}
}

// refuseEmptyFlags refuses a flag such as --kubernetes=$UNSET, with which a CI job would pass on the scenario's own version.
func refuseEmptyFlags(command *cobra.Command, _ []string) error {
	for _, name := range []string{
		"kubernetes", "profile", "namespace", "artifacts", "rke2", "config", "kubeconfig", "context", "rancher-url", "component", "shard", "cell", "run", "results", "emit",
		"cluster", "out", "name", "values", "set", "repo", "admission-config", "exempt-namespace",
		"host-policy", "with", "policy", "policy-values", "each-values", "set-string", "set-json", "set-file", "api-versions",
	} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && strings.Trim(flag.Value.String(), "[]") == "" {
			return fmt.Errorf("--%s is empty; give it a value or leave it out", name)
		}
	}
	return nil
}

// rerunFlags returns the given flags that can change a verdict, without those named in except.
func rerunFlags(command *cobra.Command, except ...string) []string {
	var arguments []string
	command.Flags().Visit(func(flag *pflag.Flag) {
		if slices.Contains(append(except, "output", "artifacts", "parallel", "keep", "record", "cluster"), flag.Name) {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			arguments = append(arguments, "--"+flag.Name+"="+weburl.Redacted(value))
		}
	})
	return arguments
}

// rerunCase returns the gauntlet run command that repeats a case with this command's flags.
func rerunCase(command *cobra.Command) func(scenario.Case) []string {
	return func(c scenario.Case) []string {
		return slices.Concat([]string{"gauntlet", "run", c.Selector}, rerunFlags(command))
	}
}

// withUsage adds the command's usage line to Cobra's error, which gives only the number of arguments.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, arguments []string) error {
		if err := check(command, arguments); err != nil {
			return fmt.Errorf("%w; write %s %s, or see %s --help", err, command.Parent().CommandPath(), command.Use, command.CommandPath())
		}
		return nil
	}
}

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

// defaultKubernetes returns the version for a case that names none. A wrong folder is reported by the commands that need it.
func defaultKubernetes(command *cobra.Command) string {
	assets, _ := given(command).Assets()
	return assets.DefaultKubernetes(command.Context())
}
