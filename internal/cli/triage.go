package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

type triageReport struct {
	Violations []triage.Finding `json:"violations"`
	Hint       string           `json:"hint,omitempty"`
}

func newTriageCommand(global *globalFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "triage PATH|-",
		Short: "Find the violations in a pasted report or log",
		Long: `Read a ticket, a log or a terminal's output as it was pasted, and list each violation with its line, what it means,
and a built-in scenario that shows it. No cluster is started. The exit status is 0 whether or not there is any.`,
		Example: `  gauntlet triage ticket.txt
  kubectl get events -A --watch | gauntlet triage -`,
		Args: oneText,
		RunE: func(command *cobra.Command, paths []string) error {
			builtIn := sync.OnceValues(builtin.Cases)
			printer := findingPrinter{out: command.OutOrStdout(), name: nameOf(paths[0]), builtIn: builtIn, printed: &triage.Register{}}
			var early func(triage.Message)
			if global.output == display.Text && isLive(paths[0]) {
				early = func(message triage.Message) { _ = printer.print(message.Findings()) } // the last call reports a fault
			}
			found, err := scanText(command, paths[0], early)
			if err != nil {
				return err
			}
			findings := found.Findings()
			for i := range findings {
				findings[i].Message = new(secret.Set).Hide(findings[i].Message)
			}
			if global.output == display.Text {
				return exit.Untested(errors.Join(printer.print(findings), printer.conclude(found.Hint())))
			}
			cases, err := builtIn()
			triage.Match(cases, findings)
			return exit.Untested(errors.Join(err, report.JSON(command.OutOrStdout(), triageReport{Violations: findings, Hint: found.Hint()})))
		},
	}
}

const standardInput = "-"

func oneText(command *cobra.Command, paths []string) error {
	if len(paths) != 1 {
		return fmt.Errorf("name one file, or - for standard input; see %s --help", command.CommandPath())
	}
	return nil
}

func nameOf(path string) string {
	if path == standardInput {
		return "stdin"
	}
	return path
}

// isLive reports whether the text comes from a pipe or a terminal, so that findings should be printed as they arrive.
func isLive(path string) bool {
	info, err := os.Stdin.Stat()
	if path != standardInput {
		info, err = os.Stat(path)
	}
	return err == nil && !info.Mode().IsRegular()
}

func scanText(command *cobra.Command, path string, early func(triage.Message)) (found triage.Report, err error) {
	source := io.NopCloser(command.InOrStdin())
	if path != standardInput {
		source, err = os.Open(path)
	}
	if err == nil {
		defer source.Close()
		found, err = triage.Scan(source, early)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return found, fmt.Errorf("cannot read %s: %w; name a file of text, or - for standard input", nameOf(path), err)
	}
	return found, nil
}

// findingPrinter prints each violation once, however often it is passed in.
type findingPrinter struct {
	out     io.Writer
	name    string
	builtIn func() ([]scenario.Case, error)
	printed *triage.Register
}

func (p findingPrinter) print(findings []triage.Finding) error {
	findings = slices.DeleteFunc(slices.Clone(findings), func(finding triage.Finding) bool {
		_, isNew := p.printed.Add(finding.Violation)
		return !isNew
	})
	if len(findings) == 0 {
		return nil
	}
	cases, err := p.builtIn()
	triage.Match(cases, findings)
	for _, finding := range findings {
		fmt.Fprintf(p.out, "%s:%d: %s\n    %s\n", report.OneLine(p.name), finding.Line, report.OneLine(finding.String()), report.OneLine(finding.Explanation))
		if finding.Cut {
			fmt.Fprintln(p.out, "    The message is cut, and may have named more.")
		}
		if finding.Scenario != "" {
			fmt.Fprintln(p.out, "    See: gauntlet run", finding.Scenario)
		}
	}
	return err
}

func (p findingPrinter) conclude(hint string) error {
	text := "\n" + english.Plural(p.printed.Len(), "violation", "")
	if p.printed.Len() == 0 {
		text = strings.TrimSpace("No violation was found.\n" + hint)
	}
	_, err := fmt.Fprintln(p.out, text)
	return err
}
