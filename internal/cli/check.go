package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

type checkFlags struct {
	executionFlags
	fixFlags
	kubernetes, profiles, exempt []string
	namespace, admissionConfig   string
	chart                        check.ChartOptions
	annotations                  bool
}

func newCheckCommand(global *globalFlags) *cobra.Command {
	options := &checkFlags{}
	command := &cobra.Command{
		Use:   "check PATH... | -",
		Short: "Check manifests, charts and kustomizations on a hardened cluster, with no scenario",
		Long: `Deploy files, folders, Helm charts, kustomizations or standard input, and require every workload to be admitted; on a provider
with nodes, to be Ready. The artifacts folder gets results.json, junit.xml and results.sarif.
The exit status is 0 if all got through, 1 if there is a violation, with or without --fix, and 3 if something could not be tested.
Anything in the input that may make or refuse a pod, and that nothing judged, is a gap and exits with 3 until --accept-unchecked names it.`,
		Example: `  gauntlet check ./chart -f ci-values.yaml -n app
  gauntlet check deploy --kubernetes 1.30,1.34 --profile restricted --profile openshift-4
  helm template ./chart | gauntlet check - --fix`,
		Args: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 || slices.Contains(paths, "") {
				return fmt.Errorf("name a file or a folder, or - for standard input; see %s --help", command.CommandPath())
			}
			return nil
		},
		RunE: func(command *cobra.Command, paths []string) error { return options.run(command, global, paths) },
	}
	options.executionFlags.register(command)
	options.fixFlags.register(command)
	flags := command.Flags()
	flags.StringSliceVar(&options.kubernetes, "kubernetes", nil, "Kubernetes `versions`, such as 1.30,1.34")
	flags.StringArrayVar(&options.profiles, "profile", nil, "`profiles`; a list combines them, and each repeat of the flag is another cluster (default restricted)")
	flags.StringVarP(&options.namespace, "namespace", "n", "", "`namespace` for objects that name none")
	flags.StringSliceVar(&options.exempt, "exempt-namespace", nil, "`namespaces` that the cluster exempts")
	flags.StringVar(&options.admissionConfig, "admission-config", "", "the API server's admission `file`, in the place of the profile's")
	flags.StringArrayVarP(&options.chart.ValuesFiles, "values", "f", nil, "`file` of values for a chart; can be repeated")
	flags.StringArrayVar(&options.chart.Set, "set", nil, "`key=value` for a chart, as with helm; can be repeated")
	flags.StringVar(&options.chart.Release, "release", "", "`name` of a chart's release (default the chart's)")
	flags.StringVar(&options.chart.Repository, "repo", "", "`URL` of the repository that has the named chart")
	flags.StringVar(&options.chart.Version, "version", "", "`version` of a chart from a repository or a registry")
	flags.BoolVar(&options.annotations, "annotations", os.Getenv("GITHUB_ACTIONS") == "true", "print GitHub's annotations; on by default in GitHub Actions")
	completeWith(command, "profile", profile.Names())
	return command
}

func (f *checkFlags) run(command *cobra.Command, global *globalFlags, paths []string) error {
	e, err := f.prepare(command, global)
	if err = errors.Join(err, f.checkFix(), execute.CheckSettings(f.chart.Set)); err != nil {
		return err
	}
	cells, err := f.cells(command, e, paths)
	if err != nil {
		return err
	}
	var cases []scenario.Case
	byID := map[string]check.Planned{}
	for _, cell := range cells {
		cases = append(cases, cell.Case)
		byID[cell.ID()] = cell
		cell.Scenario = check.FixedScenario
		if f.fix {
			e.LaterDirs = append(e.LaterDirs, execute.CaseDir(cell.ID()))
		}
	}
	interrupts := execute.WatchInterrupts(command.Context())
	if err := e.MakePlan(interrupts.Stop, cases, func(c scenario.Case) []string { return byID[c.ID()].Rerun }); err != nil {
		return err
	}
	e.Amend = func(outcome result.Result) result.Result { return byID[outcome.ID].Amend(outcome) }
	e.Reports = []string{artifacts.SARIFFile}
	e.Conclude = func(sequel execute.FollowUp) error {
		var err error
		if f.fix {
			err = check.FindFixes(sequel, byID, f.keepPods)
		}
		results := e.Document(sequel.Results)
		if f.annotations {
			err = errors.Join(err, report.Annotations(sequel.Screen, results))
		}
		return errors.Join(err, e.Folder.Render(artifacts.SARIFFile, func(w io.Writer) error { return report.SARIF(w, results, buildVersion()) }))
	}
	return e.Status(e.Run(interrupts))
}

func (f *checkFlags) cells(command *cobra.Command, e *execute.Execution, paths []string) (cells []check.Planned, _ error) {
	clusters, err := f.clusters(e)
	if err != nil {
		return nil, err
	}
	fetch := e.Fetcher(command.Context())
	f.chart.Fetch = func(file asset.File) ([]byte, error) {
		content, err := fetch(file)
		return content, exit.Untested(err)
	}
	inputs, err := check.Read(check.Request{Paths: paths, Stdin: command.InOrStdin(), Namespace: f.namespace, Chart: f.chart, Artifacts: f.artifacts})
	if err != nil {
		return nil, err
	}
	for _, target := range clusters {
		made, err := check.Cells(inputs, check.Target{
			Cluster: target.Cluster, State: target.state, IsExisting: f.existingVersion != release.Version{}, Accept: f.acceptances(),
		})
		if err != nil {
			return nil, err
		}
		for _, cell := range made {
			if len(clusters) > 1 {
				cell.Variant = target.name()
			}
			rerun := slices.Concat([]string{"gauntlet", "check"}, cell.Paths, target.flags, rerunFlags(command, "kubernetes", "profile", "annotations"))
			cells = append(cells, check.Planned{Cell: cell, Request: target.request, Rerun: rerun})
		}
	}
	// An input's results stand together.
	slices.SortStableFunc(cells, func(a, b check.Planned) int { return indexOfInput(inputs, a) - indexOfInput(inputs, b) })
	return cells, nil
}

func indexOfInput(inputs []check.Input, cell check.Planned) int {
	return slices.IndexFunc(inputs, func(input check.Input) bool { return input.Name == cell.Name })
}
