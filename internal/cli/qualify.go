package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/qualification"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/matrix"
)

type qualifyFlags struct {
	matrixFlags
	results, verify string
	withoutInputs   bool
}

func newQualifyCommand(global *globalFlags) *cobra.Command {
	options := &qualifyFlags{}
	command := &cobra.Command{
		Use:   "qualify FILE",
		Short: "Run a matrix, and record whether a release is qualified",
		Long: `Every cell must pass, or be a known failure that still holds. A skip, or a gap or a model that the file does not accept
by name, means not qualified. The record is ` + artifacts.QualificationFile + ` in the artifacts folder.
The exit status is 0 if qualified, 1 if a cell failed, and otherwise 3. report.html is the document to send.
With --verify, the status is 0 if every checksum in the record holds, and 1 if not.`,
		Example: "  gauntlet qualify release\n  gauntlet qualify my-release.yaml --results merged\n  gauntlet qualify --verify artifacts",
		Args: withUsage(func(command *cobra.Command, arguments []string) error {
			if options.verify != "" {
				return cobra.ExactArgs(0)(command, arguments)
			}
			return cobra.ExactArgs(1)(command, arguments)
		}),
		RunE: func(command *cobra.Command, arguments []string) error {
			if options.verify != "" {
				return options.runVerify(command, global)
			}
			if options.withoutInputs {
				return errors.New("--without-inputs goes with --verify")
			}
			run := func() error { return options.run(command, global, arguments[0]) }
			if options.results != "" {
				return run()
			}
			return execute.WithoutEarlierReports(options.artifacts, options.Resume || options.Failed, run)
		},
	}
	options.register(command)
	command.Flags().StringVar(&options.results, "results", "", "judge the results in this `folder`, such as merged shards, and run nothing")
	command.Flags().StringVar(&options.verify, "verify", "", "check every checksum in the record in this `folder`, and name what has changed")
	command.Flags().BoolVar(&options.withoutInputs, "without-inputs", false, "with --verify, check only the folder, where the matrix and the charts are not at hand")
	for _, other := range []string{"artifacts", "resume", "failed"} {
		command.MarkFlagsMutuallyExclusive("results", "verify", other)
	}
	return command
}

func (q *qualifyFlags) run(command *cobra.Command, global *globalFlags, file string) error {
	dir := cmp.Or(q.results, q.artifacts)
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name a folder", dir)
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
	return execute.StatusFor(report.ConcludeRecord(*record).Verdict, fault)
}

// runOrRead runs the matrix, or reads the results that --results names.
func (q *qualifyFlags) runOrRead(command *cobra.Command, e *execute.Execution) (resultfile.Results, error) {
	if q.results == "" {
		e.Terms = resultfile.Terms{Strict: e.Terms.Strict, NeedsEveryCase: true}
		e.Reports = []string{artifacts.QualificationFile}
		return e.RunForResults(execute.WatchInterrupts(command.Context()))
	}
	if err := matrix.CheckUnchanged(q.results); err != nil {
		return resultfile.Results{}, err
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

func printQualification(out io.Writer, record qualification.Record, file string) {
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

func (q *qualifyFlags) runVerify(command *cobra.Command, global *globalFlags) error {
	found, err := matrix.Verify(q.verify, !q.withoutInputs)
	if err != nil {
		return err
	}
	err = global.print(command, found, func(out io.Writer) error {
		printVerification(out, found, q.withoutInputs)
		return nil
	})
	if len(found.Changes) > 0 {
		return execute.StatusFor(result.Fail, err)
	}
	return exit.Untested(err)
}

func printVerification(out io.Writer, found matrix.Verification, withoutInputs bool) {
	for _, change := range found.Changes {
		fmt.Fprintf(out, "  %s: %s\n", report.OneLine(change.Path), report.OneLine(change.What))
	}
	if slices.ContainsFunc(found.Changes, func(change matrix.Change) bool { return change.IsInput && change.What == "missing" }) {
		fmt.Fprintln(out, "If you were sent only this folder, add --without-inputs.")
	}
	if len(found.Changes) > 0 {
		fmt.Fprintf(out, "NOT WHOLE, with %s\n", english.Plural(len(found.Changes), "change", ""))
		return
	}
	decision := "NOT QUALIFIED"
	if found.Qualified {
		decision = "qualified"
	}
	fmt.Fprintf(out, "Whole: all %d checksums hold. The record says %s, and its own SHA-256 is %s\n", found.Checked, decision, found.Record)
	if found.IsUnsealed {
		fmt.Fprintln(out, "The record is from an earlier release, which kept no checksum of the record itself, the reports or the charts.")
	}
	if withoutInputs {
		fmt.Fprintln(out, "The matrix, the scenarios and the charts were not checked.")
	}
}
