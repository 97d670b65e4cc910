package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/repro"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

const reproDir = "repro"

type reproFlags struct {
	executionFlags
	fixFlags
	repro.Options
	out string
}

func newReproCommand(global *globalFlags) *cobra.Command {
	options := &reproFlags{}
	command := &cobra.Command{
		Use:   "repro PATH|-",
		Short: "Turn a pasted report into a scenario, and run it",
		Long: `Write a scenario with the smallest workloads that give the report's violations of Pod Security, SCCs, PodSecurityPolicy and
the kubelet, and run it. The exit status is 0 only if the cluster gave the same violations as the whole report, 1 if it gave others,
and 3 if there is none, or one could not be rebuilt or run.`,
		Example: `  gauntlet repro ticket.txt --fix --out scenarios/agent-refused`,
		Args:    oneText,
		RunE:    func(command *cobra.Command, paths []string) error { return options.run(command, global, paths[0]) },
	}
	options.executionFlags.register(command)
	options.fixFlags.register(command)
	flags := command.Flags()
	flags.StringVar(&options.out, "out", "", "`folder` for the scenario and its workloads (default repro, in the artifacts folder)")
	flags.StringVar(&options.Name, "name", "", "`name` of the scenario (default that of --out)")
	flags.StringVarP(&options.Namespace, "namespace", "n", "app", "`namespace` for pods whose message names none")
	flags.StringVar(&options.Kubernetes, "kubernetes", "", "Kubernetes `version`, in the place of one that can give the messages")
	flags.StringSliceVar(&options.Profiles, "profile", nil, "`profiles`, in the place of those that the messages suggest")
	return command
}

var scenarioNamePattern = regexp.MustCompile(`[A-Za-z0-9][A-Za-z0-9._-]{0,99}`)

func (f *reproFlags) build(command *cobra.Command, path string) (built repro.Reproduction, _ error) {
	if f.Name != "" && scenarioNamePattern.FindString(f.Name) != f.Name {
		return built, fmt.Errorf("--name: %q is not a valid name; use letters, digits, dots, dashes and underscores", f.Name)
	}
	f.Name = cmp.Or(f.Name, strings.Join(scenarioNamePattern.FindAllString(filepath.Base(f.out), 2), "-"), "reported")
	_, err := (&overrideFlags{kubernetes: f.Kubernetes, profiles: f.Profiles, namespace: f.Namespace}).parse()
	if err = errors.Join(err, f.checkFix()); err != nil {
		return built, err
	}
	found, err := scanText(command, path, nil)
	if built = repro.Build(found, f.Options); f.fix && err == nil {
		err = built.AddFixes(f.keepPods)
	}
	return built, err
}

func (f *reproFlags) run(command *cobra.Command, global *globalFlags, path string) error {
	e, err := f.prepare(command, global)
	if err != nil {
		return err
	}
	built, err := f.build(command, path)
	if err != nil {
		return err
	}
	cases, resolveErr := built.Resolve()
	files, filesErr := built.Files()
	if len(cases) == 0 {
		files = nil
	}
	if err := errors.Join(resolveErr, filesErr, checkNothingIsLost(f.out, files)); err != nil {
		return err
	}
	dir := cmp.Or(f.out, filepath.Join(f.artifacts, reproDir))
	if e.files = map[string][]byte{}; f.out == "" {
		for name, content := range files {
			e.files[reproDir+"/"+name] = content
		}
	}
	interrupts := watchInterrupts(command.Context())
	if err := e.makePlan(interrupts.stop, cases, func(c scenario.Case) []string {
		selector := filepath.Join(dir, repro.ScenarioFile, c.Name)
		return slices.Concat([]string{"gauntlet", "run", selector}, rerunFlags(command, "out", "name", "namespace", "kubernetes", "profile", "fix", "keep-pods"))
	}); err != nil {
		return err
	}
	omitted, err := omissionsOf(built, nameOf(path))
	if err != nil {
		return untested(err)
	}
	// A part of the report that did not run is a part that was not reproduced.
	e.terms = resultfile.Terms{Strict: e.terms.Strict, NeedsEveryCase: true}
	e.plan.Results = slices.Concat(e.plan.Results, omitted)
	e.plan.Unrun = slices.Concat(e.plan.Unrun, omitted)
	e.amend = func(outcome result.Result) result.Result {
		if index := slices.IndexFunc(built.Cases, func(c repro.Case) bool { return c.Name == outcome.Case }); index >= 0 {
			outcome.NotChecked = append(outcome.NotChecked, built.Cases[index].Gaps()...)
		}
		return outcome
	}
	e.conclude = func(sequel sequel) error {
		if len(sequel.results) == 0 {
			return fmt.Errorf("%s has no violation to reproduce", nameOf(path))
		}
		showFixes(sequel, built)
		return f.writeScenario(sequel, dir, files)
	}
	return e.status(e.run(interrupts))
}

// checkNothingIsLost lets the same command run twice.
func checkNothingIsLost(dir string, files map[string][]byte) error {
	if info, err := os.Stat(dir); dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || !info.IsDir() {
		return fmt.Errorf("--out: %s is not a folder; name one, or a new one", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if content, err := os.ReadFile(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) && !bytes.Equal(content, files[name]) {
			return fmt.Errorf("--out: %s is there already, and would be replaced; remove it, or name another folder", filepath.Join(dir, name))
		}
	}
	return nil
}

func omissionsOf(built repro.Reproduction, file string) (skips []result.Result, _ error) {
	if len(built.Omitted) == 0 {
		return nil, nil
	}
	builtIn, err := builtInCases()
	for i, omission := range built.Omitted {
		var names []string
		for _, one := range omission.Violations {
			names = append(names, one.Name())
		}
		reason := fmt.Sprintf("%s:%d: %s was not rebuilt: %s", file, omission.Line, strings.Join(names, ", "), omission.Reason)
		if nearest := triage.Nearest(builtIn, omission.Violations, true); nearest != "" {
			reason += "; the nearest built-in scenario is " + nearest
		}
		skip := result.Result{Scenario: built.Name, Case: fmt.Sprint("not-rebuilt-", i+1)}
		skip.ID = skip.Scenario + "/" + skip.Case
		// The reason has the line. The ticket's own words may have anything in them.
		for _, one := range omission.Violations {
			skip.Missing = append(skip.Missing, violation.Violation{Source: one.Source, Rule: one.Rule, Containers: one.Containers})
		}
		skips = append(skips, skip.Ended(result.Skip, reason))
	}
	return skips, err
}

// showFixes puts what became of each fix beside the case that it is for.
func showFixes(sequel sequel, built repro.Reproduction) {
	index := func(name string) int {
		return slices.IndexFunc(sequel.results, func(r result.Result) bool { return r.Case == name })
	}
	for _, c := range built.Cases {
		if len(c.Fix) > 0 {
			reported := &sequel.results[index(c.Name)]
			reported.Fix = fixOf(c.Fix, sequel.results[index(c.FixedName())])
			sequel.screen.fix(*reported)
		}
	}
}

func (f *reproFlags) writeScenario(sequel sequel, dir string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	// The run has taken its time, and a file may have come since.
	err := checkNothingIsLost(f.out, files)
	for name, content := range files {
		if err == nil && f.out == "" {
			err = sequel.e.folder.Write(reproDir+"/"+name, content)
		} else if err == nil {
			err = artifacts.WriteWhole(filepath.Join(dir, name), content)
		}
	}
	if err == nil {
		sequel.screen.print(sequel.screen.out, "\nThe scenario is in "+report.Printable(filepath.Join(dir, repro.ScenarioFile))+"\n")
	}
	return err
}
