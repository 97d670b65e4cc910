package check

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
)

// Options say what the check command checks, on which clusters, and what it adds to the results.
type Options struct {
	Request
	Targets []Target
	// Fix looks for a change that gets each refused input through. KeepPods forbids changes that take something from a pod.
	Fix, KeepPods bool
	// Annotations prints the results as GitHub's annotations too.
	Annotations bool
	// Version is gauntlet's own, for the SARIF report.
	Version string
	// RerunFlags are the flags that every case's rerun command has.
	RerunFlags []string
	// Conclude, if set, is called once the results have their fixes, and may write the files in Reports.
	Conclude func(execute.FollowUp) error
	Reports  []string
}

// Run checks every input on every target, and returns an error that carries the exit status.
func Run(interrupts execute.Interrupts, e *execute.Execution, options Options) error {
	cells, err := options.cells()
	if err != nil {
		return err
	}
	return options.run(interrupts, e, cells)
}

func (o Options) run(interrupts execute.Interrupts, e *execute.Execution, cells []Cell) error {
	// A single chart is looked into while the cluster judges it, so that its causes are ready with the verdict.
	if len(cells) == 1 && cells[0].input.Release != nil {
		ctx, cancel := context.WithCancel(interrupts.Stop)
		cells[0] = cells[0].withInspection(ctx)
		var inspecting sync.WaitGroup
		inspecting.Go(func() { cells[0].inspection() })
		defer inspecting.Wait()
		defer cancel()
	}
	var cases []scenario.Case
	byID := map[string]Cell{}
	e.FollowUpDirs = nil
	for _, cell := range cells {
		cases = append(cases, cell.Case)
		byID[cell.ID()] = cell
		if o.Fix {
			cell.Scenario = fixedScenario
			e.FollowUpDirs = append(e.FollowUpDirs, execute.CaseDir(cell.ID()))
		}
	}
	hide := settingsHider(cases, e.Settings.FullEvidence)
	if err := e.MakePlan(interrupts.Stop, cases, func(c scenario.Case) []string { return hide(byID[c.ID()].rerun(o.RerunFlags)) }); err != nil {
		return err
	}
	e.Spare = o.Chart.ValuesFiles
	e.Amend = func(outcome result.Result) result.Result { return byID[outcome.ID].Amend(interrupts.Stop, outcome) }
	e.Next = func(results []result.Result) string { return nextStep(results, byID) }
	e.Reports = append([]string{artifacts.SARIFFile}, o.Reports...)
	e.Conclude = func(followUp execute.FollowUp) (err error) {
		if o.Fix {
			err = findFixes(interrupts.Stop, followUp, byID, o.KeepPods)
		}
		if o.Conclude != nil {
			err = errors.Join(err, o.Conclude(followUp))
		}
		results := e.Document(followUp.Results)
		if o.Annotations {
			err = errors.Join(err, report.Annotations(followUp.Screen, results))
		}
		return errors.Join(err, e.Folder.Render(artifacts.SARIFFile, func(w io.Writer) error { return report.SARIF(w, results, o.Version) }))
	}
	return e.Run(interrupts)
}

func (c Cell) rerun(flags []string) []string {
	command := slices.Concat([]string{"gauntlet", "check"}, c.Paths, c.target.Flags, flags)
	if c.input.valuesFile != "" {
		command = append(command, "--each-values="+escapePattern(c.input.valuesFile))
	}
	return command
}

// cells returns the cells of all targets, with those of one input next to each other.
func (o Options) cells() (all []Cell, _ error) {
	inputs, err := Read(o.Request)
	if err != nil {
		return nil, err
	}
	for _, target := range o.Targets {
		cells, err := Cells(inputs, target)
		if err != nil {
			return nil, err
		}
		for _, cell := range cells {
			if len(o.Targets) > 1 {
				cell.Variant = target.Name()
			}
			all = append(all, cell)
		}
	}
	position := func(cell Cell) int {
		return slices.IndexFunc(inputs, func(input Input) bool { return input.Name == cell.Name })
	}
	slices.SortStableFunc(all, func(a, b Cell) int { return position(a) - position(b) })
	return all, nil
}
