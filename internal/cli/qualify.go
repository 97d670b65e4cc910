package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

type qualifyFlags struct {
	matrixFlags
	results string
}

func newQualifyCommand(global *globalFlags) *cobra.Command {
	options := &qualifyFlags{}
	command := &cobra.Command{
		Use:   "qualify FILE",
		Short: "Run a matrix, and record whether a release is qualified",
		Long: `Every cell must pass, or be a known failure that still holds. A skip, or a gap or a model that the file does not accept
by name, means not qualified. The record is ` + artifacts.QualificationFile + ` in the artifacts folder.
The exit status is 0 if qualified, 1 if a cell failed, and otherwise 3.`,
		Example: "  gauntlet qualify release\n  gauntlet qualify my-release.yaml --results merged",
		Args:    withUsage(cobra.ExactArgs(1)),
		RunE: func(command *cobra.Command, arguments []string) error {
			// An earlier record must not be taken for this one's, however this ends.
			if err := removeRecord(cmp.Or(options.results, options.artifacts)); err != nil {
				return fmt.Errorf("%w; name a folder", err)
			}
			loaded, err := matrix.Load(arguments[0])
			if err != nil {
				return err
			}
			return options.qualify(command, global, loaded)
		},
	}
	options.register(command)
	command.Flags().StringVar(&options.results, "results", "", "judge the results in this `folder`, such as merged shards, and run nothing")
	for _, other := range []string{"artifacts", "resume", "failed"} {
		command.MarkFlagsMutuallyExclusive("results", other)
	}
	return command
}

func removeRecord(dir string) error {
	folder, err := artifacts.Open(dir)
	if err != nil {
		return err
	}
	return folder.Remove(artifacts.QualificationFile)
}

func (q *qualifyFlags) qualify(command *cobra.Command, global *globalFlags, loaded matrix.Loaded) error {
	e, err := q.plan(command, global, loaded, partFlags{})
	if err != nil {
		return err
	}
	dir := cmp.Or(q.results, q.artifacts)
	e.Reports = []string{artifacts.QualificationFile}
	results, fault := q.obtain(command, e)
	if results.Results == nil {
		return fault
	}
	screen := display.New(global.output, dir)
	screen.Close()
	folder, err := execute.Claim(context.WithoutCancel(command.Context()), dir, screen)
	if err != nil {
		return err
	}
	defer folder.Release()
	if err := folder.Check(artifacts.QualificationFile, artifacts.PageFile, artifacts.SummaryFile); err != nil {
		return err
	}
	evidence, err := os.OpenRoot(dir)
	if err != nil {
		return exit.Untested(err)
	}
	defer evidence.Close()
	record, err := loaded.Qualify(matrix.Claim{Cells: loaded.Cells, Inputs: e.Matrix.Inputs, Results: results, Artifacts: evidence.FS(), Now: time.Now(), Strict: q.Strict})
	if err != nil {
		return err
	}
	if fault != nil {
		record.Qualified = false
		record.Objections = append(record.Objections, "the run did not end cleanly: "+fault.Error())
	}
	fault = errors.Join(fault, folder.Render(artifacts.QualificationFile, func(out io.Writer) error { return report.JSON(out, record) }))
	fault = errors.Join(fault, execute.WriteReports(folder, results, record.Conclusion()))
	out := command.OutOrStdout()
	if global.output == display.JSON {
		out = command.ErrOrStderr()
	}
	printQualification(out, record, filepath.Join(dir, artifacts.QualificationFile))
	return execute.StatusFor(record.Conclusion().Verdict, fault)
}

// obtain returns what execution.run does.
func (q *qualifyFlags) obtain(command *cobra.Command, e *execute.Execution) (resultfile.Results, error) {
	if q.results == "" {
		e.Terms = resultfile.Terms{Strict: e.Terms.Strict, NeedsEveryCase: true}
		return e.Run(execute.WatchInterrupts(command.Context()))
	}
	source, err := report.Read(q.results)
	if err == nil && source.Results.Results == nil {
		err = fmt.Errorf("%s has no results", source.File)
	}
	if err == nil && e.Output == display.JSON {
		err = report.JSON(command.OutOrStdout(), source.Results)
	}
	return source.Results, err
}

func printQualification(out io.Writer, record matrix.Qualification, file string) {
	const maxShown = 20
	for _, objection := range record.Objections[:min(len(record.Objections), maxShown)] {
		fmt.Fprintln(out, " ", report.OneLine(objection))
	}
	headline := fmt.Sprintf("NOT QUALIFIED, with %s", english.Plural(len(record.Objections), "objection", ""))
	if record.Qualified {
		headline = fmt.Sprintf("Qualified, on %s with %s", english.Plural(len(record.Cells), "cell", ""), english.Plural(len(record.Waivers), "waiver", ""))
	}
	fmt.Fprintf(out, "%s. The record is %s\n", headline, report.Printable(file))
}
