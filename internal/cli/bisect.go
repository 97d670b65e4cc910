package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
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
			return options.run(command, global, selectors)
		},
	}
	options.overrideFlags.register(command)
	options.executionFlags.register(command)
	return command
}

// searchAxis is the flag that has several versions.
type searchAxis struct {
	name     string
	versions []string
	// named are the versions that the user has written, as against those between the ends of a range.
	named []string
	// set gives the flag one of them.
	set func(version string)
}

func (b *bisectFlags) axis() (searchAxis, error) {
	isSeveral := func(text string) bool { return strings.Contains(text, "..") || strings.Contains(text, ",") }
	var axes []searchAxis
	var faults []error
	if isSeveral(b.kubernetes) {
		versions, err := bisect.Versions(b.kubernetes, release.Version.Series)
		axes = append(axes, searchAxis{"Kubernetes", versions, namedIn(b.kubernetes, versions), func(version string) { b.kubernetes = version }})
		faults = append(faults, err)
	}
	for i, text := range b.components {
		if name, several, _ := strings.Cut(text, "="); isSeveral(several) {
			versions, err := bisect.Versions(several, release.Version.String)
			set := func(version string) { b.components[i] = name + "=" + version }
			axes = append(axes, searchAxis{name, versions, namedIn(several, versions), set})
			faults = append(faults, err)
		}
	}
	if len(axes) != 1 {
		return searchAxis{}, errors.New("give exactly one range, such as --kubernetes 1.25..1.34 or --component fleet-agent=0.7.0..0.16.1")
	}
	return axes[0], errors.Join(faults...)
}

func namedIn(text string, versions []string) []string {
	if len(versions) > 0 && strings.Contains(text, "..") {
		return []string{versions[0], versions[len(versions)-1]}
	}
	return versions
}

// candidates says why the case cannot be resolved at a version in between, and where its evidence may go. At the two ends, that is the error.
func (b *bisectFlags) candidates(selectors []string, axis searchAxis) (faults map[string]error, dirs []string, _ error) {
	faults = map[string]error{}
	for i, version := range axis.versions {
		axis.set(version)
		cases, err := b.resolve(selectors, nil)
		switch {
		case err != nil && (i == 0 || i == len(axis.versions)-1):
			return nil, nil, err
		case len(cases) > 1:
			return nil, nil, fmt.Errorf("%s has %d cases; name one, such as %s", selectors[0], len(cases), cases[0].Selector)
		case len(cases) == 1:
			cases[0].Variant = version
			dirs = append(dirs, execute.CaseDir(cases[0].ID()))
		}
		faults[version] = err
	}
	return faults, dirs, nil
}

func (b *bisectFlags) run(command *cobra.Command, global *globalFlags, selectors []string) error {
	axis, err := b.axis()
	if err != nil {
		return err
	}
	b.accept = b.acceptances()
	faults, dirs, err := b.candidates(selectors, axis)
	if err != nil {
		return err
	}
	e, err := b.prepare(command, global)
	if err != nil {
		return err
	}
	interrupts := execute.WatchInterrupts(command.Context())
	fetch := e.Fetcher(command.Context())
	screen := display.New(display.JSON, b.artifacts)
	defer screen.Close()
	if e.Folder, err = execute.Claim(interrupts.Stop, b.artifacts, screen); err != nil {
		return err
	}
	defer e.Folder.Release()
	if err := e.Folder.Check(append(dirs, resultfile.Name, artifacts.JUnitFile)...); err != nil {
		return err
	}
	finding, err := bisect.Search(axis.versions, func(version string) (result.Result, error) {
		if faults[version] != nil {
			return result.Result{ID: selectors[0] + "@" + version}.Ended(result.Skip, faults[version].Error()), nil //nolint:nilerr // it is stepped over
		}
		axis.set(version)
		cases, err := b.resolve(selectors, fetch)
		if err != nil {
			return result.Result{}, err
		}
		cases[0].Variant = version
		return e.RunOne(interrupts, screen, cases[0], slices.Concat([]string{"gauntlet", "run", cases[0].Selector}, rerunFlags(command)))
	})
	screen.Close()
	if err != nil {
		return err
	}
	return b.conclude(command.OutOrStdout(), e.Folder, global.output, axis, finding)
}

func (b *bisectFlags) conclude(out io.Writer, folder execute.Folder, format display.Format, axis searchAxis, finding bisect.Finding) error {
	name := axis.name
	var results []result.Result
	for _, try := range finding.Tries {
		results = append(results, try.Result)
	}
	err := execute.WriteResults(folder, resultfile.New(results))
	switch tested := len(finding.Tries) - len(finding.Untested); {
	case format == display.JSON:
		err = errors.Join(err, report.JSON(out, finding))
	case finding.First != "":
		fmt.Fprintf(out, "\nThe case first changes at %s %s. At %s it is still as at the oldest.\n", name, finding.First, finding.Before)
		fmt.Fprint(out, report.Text{}.Violations(*finding.Change))
	default:
		fmt.Fprintf(out, "\nThe case is the same at the %d versions of %s that could be tested.\n", tested, name)
	}
	if format != display.JSON && len(finding.Untested) > 0 {
		fmt.Fprintf(out, "It could not be tested at %s, so it may change there.\n", strings.Join(finding.Untested, ", "))
	}
	lacksNamed := slices.ContainsFunc(finding.Tries, func(try bisect.Try) bool { return !try.Result.WasTested() && slices.Contains(axis.named, try.Version) })
	switch {
	case len(finding.Untested) > 0 && (b.Strict || finding.First == ""), lacksNamed && (b.Strict || !b.AllowSkips):
		return execute.StatusFor(result.Error, err)
	case finding.First != "":
		return exit.Untested(err)
	default:
		return execute.StatusFor(result.Fail, err)
	}
}
