package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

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
			run := func() error { return options.run(command, global, arguments[0]) }
			if options.results != "" {
				return run()
			}
			return execute.WithoutEarlierReports(options.artifacts, options.Resume || options.Failed, run)
		},
	}
	options.register(command)
	command.Flags().StringVar(&options.results, "results", "", "judge the results in this `folder`, such as merged shards, and run nothing")
	for _, other := range []string{"artifacts", "resume", "failed"} {
		command.MarkFlagsMutuallyExclusive("results", other)
	}
	return command
}

func (q *qualifyFlags) run(command *cobra.Command, global *globalFlags, file string) error {
	dir := cmp.Or(q.results, q.artifacts)
	if err := matrix.RemoveQualification(dir); err != nil {
		return fmt.Errorf("%w; name a folder", err)
	}
	loaded, err := matrix.Load(file, defaultKubernetes(command))
	if err != nil {
		return err
	}
	e, err := q.plan(command, global, loaded)
	if err != nil {
		return err
	}
	results, fault := q.runOrRead(command, e)
	if results.Results == nil {
		return fault
	}
	record, fault := loaded.SaveQualification(command.Context(), e, dir, results, fault)
	if record == nil {
		return fault
	}
	out := command.OutOrStdout()
	if global.output == display.JSON {
		out = command.ErrOrStderr()
	}
	printQualification(out, *record, filepath.Join(dir, artifacts.QualificationFile))
	return execute.StatusFor(record.Conclusion().Verdict, fault)
}

// runOrRead runs the matrix, or reads the results that --results names.
func (q *qualifyFlags) runOrRead(command *cobra.Command, e *execute.Execution) (resultfile.Results, error) {
	if q.results == "" {
		e.Terms = resultfile.Terms{Strict: e.Terms.Strict, NeedsEveryCase: true}
		e.Reports = []string{artifacts.QualificationFile}
		return e.RunForResults(execute.WatchInterrupts(command.Context()))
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
