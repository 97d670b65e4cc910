package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/bisect"
)

type bisectFlags struct {
	overrideFlags
	executionFlags
}

func newBisectCommand(global *globalFlags) *cobra.Command {
	options := &bisectFlags{}
	command := &cobra.Command{
		Use:   "bisect SCENARIO/CASE | FILE/CASE",
		Short: "Find the first version at which a case changes",
		Long: `Give --kubernetes or one --component a range, OLD..NEW, or a list with commas. A case changes when its verdict, its state
or its violations do. The exit status is 0 if a change is found, 1 if there is none, and 3 if there is none among those that could be tested.`,
		Example: `  gauntlet bisect fleet-agent-seccomp/as-reported --component fleet-agent=0.7.0..0.16.1
  gauntlet bisect probe-host/as-reported --kubernetes 1.25..1.34`,
		Args:              withUsage(cobra.ExactArgs(1)),
		ValidArgsFunction: completeSelector,
		RunE: func(command *cobra.Command, selectors []string) error {
			return execute.WithoutEarlierReports(options.artifacts, false, func() error { return options.run(command, global, selectors) })
		},
	}
	options.overrideFlags.register(command)
	options.executionFlags.register(command)
	return command
}

// axis returns the one flag that has several versions, and a function that sets that flag to one of them.
func (b *bisectFlags) axis() (axis bisect.Axis, set func(version string), err error) {
	isSeveral := func(text string) bool { return strings.Contains(text, "..") || strings.Contains(text, ",") }
	count := 0
	if isSeveral(b.kubernetes) {
		count++
		axis, err = bisect.ParseAxis("Kubernetes", b.kubernetes, release.Version.Series)
		set = func(version string) { b.kubernetes = version }
	}
	for i, text := range b.components {
		if name, versions, _ := strings.Cut(text, "="); isSeveral(versions) {
			count++
			axis, err = bisect.ParseAxis(name, versions, release.Version.String)
			set = func(version string) { b.components[i] = name + "=" + version }
		}
	}
	if count != 1 {
		err = errors.New("give exactly one range, such as --kubernetes 1.25..1.34 or --component fleet-agent=0.7.0..0.16.1")
	}
	return axis, set, err
}

func (b *bisectFlags) run(command *cobra.Command, global *globalFlags, selectors []string) error {
	axis, setVersion, err := b.axis()
	if err != nil {
		return err
	}
	b.defaultKubernetes = defaultKubernetes(command)
	b.accept = acceptancesOf(b.accepted)
	searched, err := bisect.NewCase(selectors[0], axis, func(version string, fetch func(asset.File) ([]byte, error)) (scenario.Case, error) {
		setVersion(version)
		c, err := b.resolveOne(selectors[0], fetch)
		c.Variant = version
		return c, err
	})
	if err != nil {
		return err
	}
	e, err := b.prepare(command, global)
	if err != nil {
		return err
	}
	finding, err := searched.Run(command.Context(), e, rerunCase(command))
	if len(finding.Tries) == 0 {
		return err
	}
	printErr := global.print(command, finding, func(out io.Writer) error {
		if finding.First != "" {
			fmt.Fprintf(out, "\nThe case first changes at %s %s. At %s it is still as at the oldest.\n", axis.Name, finding.First, finding.Before)
			fmt.Fprint(out, report.Text{}.Violations(*finding.Change))
		} else {
			fmt.Fprintf(out, "\nThe case is the same at the %d versions of %s that could be tested.\n", len(finding.Tries)-len(finding.Untested), axis.Name)
		}
		if len(finding.Untested) > 0 {
			fmt.Fprintf(out, "It could not be tested at %s, so it may change there.\n", strings.Join(finding.Untested, ", "))
		}
		return nil
	})
	return execute.StatusFor(searched.Verdict(finding, b.Terms), errors.Join(err, printErr))
}
