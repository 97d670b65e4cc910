package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/repro"
)

type reproFlags struct {
	executionFlags
	fixFlags
	policyFlags
	repro.Options
	out string
	own ownWorkloadFlags
}

func newReproCommand(global *globalFlags) *cobra.Command {
	options := &reproFlags{}
	command := &cobra.Command{
		Use:   "repro PATH|-",
		Short: "Turn a pasted report into a scenario, and run it",
		Long: `Write a scenario with the smallest workloads and nodes that give the report's violations, run it, and write reply.md, the answer
for the ticket. With --workload, try your own chart or manifests instead. The exit status is 0 only if the cluster gave the same
violations as the whole report, 1 if it gave others, and 3 if there is none, or one could not be rebuilt or run.`,
		Example: `  gauntlet repro ticket.txt --fix --out scenarios/agent-refused
  gauntlet repro ticket.txt --policy customer/policies.yaml
  gauntlet repro ticket.txt --workload ./chart -f customer-values.yaml --fix`,
		Args: oneText,
		RunE: func(command *cobra.Command, paths []string) error {
			return execute.WithoutEarlierReports(options.artifacts, false, func() error { return options.run(command, global, paths[0]) })
		},
	}
	options.executionFlags.register(command)
	options.fixFlags.register(command)
	options.policyFlags.register(command)
	options.own.register(command)
	flags := command.Flags()
	flags.StringVar(&options.out, "out", "", "`folder` for the scenario and its workloads (default repro, in the artifacts folder)")
	flags.StringVar(&options.Name, "name", "", "`name` of the scenario (default that of --out)")
	flags.StringVarP(&options.Namespace, "namespace", "n", "app", "`namespace` for pods whose message names none")
	flags.StringVar(&options.Kubernetes, "kubernetes", "", "Kubernetes `version`, in the place of one that can give the messages")
	flags.StringSliceVar(&options.Profiles, "profile", nil, "`profiles`, in the place of those that the messages suggest")
	return command
}

var scenarioNamePattern = regexp.MustCompile(`[A-Za-z0-9][A-Za-z0-9._-]{0,99}`)

func (f *reproFlags) build(command *cobra.Command, path string, fetch chart.Fetch) (built repro.Reproduction, _ error) {
	if f.Name != "" && scenarioNamePattern.FindString(f.Name) != f.Name {
		return built, fmt.Errorf("--name: %q is not a valid name; use letters, digits, dots, dashes and underscores", f.Name)
	}
	f.Name = cmp.Or(f.Name, strings.Join(scenarioNamePattern.FindAllString(filepath.Base(f.out), 2), "-"), "reported")
	_, err := (&overrideFlags{kubernetes: f.Kubernetes, profiles: f.Profiles, namespace: f.Namespace}).parse()
	if err = errors.Join(err, f.checkFix()); err != nil {
		return built, err
	}
	f.DefaultKubernetes = defaultKubernetes(command)
	version, err := release.Kubernetes(cmp.Or(f.Kubernetes, f.DefaultKubernetes))
	if err != nil {
		return built, err
	}
	if f.Policies, err = f.readPolicies(policies.Reader{Kubernetes: version, Namespace: f.Namespace, Fetch: fetch}); err != nil {
		return built, err
	}
	found, err := scanText(command, path, nil)
	built = repro.Build(found, f.Options)
	if f.fix && err == nil && len(f.own.paths) == 0 {
		err = built.AddFixes(f.keepPods)
	}
	return built, err
}

func (f *reproFlags) run(command *cobra.Command, global *globalFlags, path string) error {
	e, err := f.prepare(command, global)
	if err != nil {
		return err
	}
	interrupts := execute.WatchInterrupts(command.Context())
	f.own.chart.Fetch = chartFetcher(e.Fetcher(interrupts.Stop))
	built, err := f.build(command, path, f.own.chart.Fetch)
	switch {
	case err != nil:
		return err
	case len(f.own.paths) > 0:
		return f.tryOwnWorkload(command, interrupts, e, built)
	case len(f.own.chart.ValuesFiles)+len(f.own.chart.Set) > 0:
		return errors.New("--values and --set are for a chart; name it with --workload")
	default:
		return f.runRebuilt(command, interrupts, e, built, path)
	}
}

func (f *reproFlags) runRebuilt(command *cobra.Command, interrupts execute.Interrupts, e *execute.Execution, built repro.Reproduction, path string) error {
	// A reproduction shows the controller's own message, as the reporter saw it.
	e.UsesControllers = true
	cases, resolveErr := built.Resolve()
	files, filesErr := built.Files()
	if len(cases) == 0 {
		files = nil
	}
	if err := errors.Join(resolveErr, filesErr, repro.CheckNothingIsLost(f.out, files)); err != nil {
		return err
	}
	dir := cmp.Or(f.out, filepath.Join(f.artifacts, repro.Dir))
	e.Files = map[string][]byte{}
	if f.out == "" {
		for name, content := range files {
			e.Files[repro.Dir+"/"+name] = content
		}
	}
	if err := e.MakePlan(interrupts.Stop, cases, func(c scenario.Case) []string {
		selector := filepath.Join(dir, repro.ScenarioFile, c.Name)
		return slices.Concat([]string{"gauntlet", "run", selector}, rerunFlags(command, "out", "name", "namespace", "kubernetes", "profile", "fix", "keep-pods", "policy", "policy-values"))
	}); err != nil {
		return err
	}
	omitted, err := repro.Omissions(built, nameOf(path))
	if err != nil {
		return exit.Untested(err)
	}
	// A part of the report that did not run is a part that was not reproduced.
	e.Terms = resultfile.Terms{Strict: e.Terms.Strict, NeedsEveryCase: true}
	e.Plan.Results = slices.Concat(e.Plan.Results, omitted)
	e.Plan.Unrun = slices.Concat(e.Plan.Unrun, omitted)
	e.Amend = built.Amend
	e.Reports = []string{artifacts.ReplyFile}
	e.Conclude = func(followUp execute.FollowUp) error {
		if len(followUp.Results) == 0 {
			return fmt.Errorf("%s has no violation to reproduce", nameOf(path))
		}
		repro.ShowFixes(followUp, built)
		return errors.Join(repro.Write(followUp, f.out, dir, files), built.WriteReply(followUp, nil))
	}
	return e.Run(interrupts)
}
