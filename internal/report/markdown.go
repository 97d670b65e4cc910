package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

const (
	// maxSummaryBytes is below GitHub's 1 MiB, to leave room for the lines that say what was left out.
	maxSummaryBytes = 1_000_000
	// maxListBytes lets each of the five lists be full and still leaves room for a grid.
	maxListBytes = 120_000
	// maxQuotedRunes keeps one long reason from using up its list.
	maxQuotedRunes = 500
	maxDifferences = 5
)

const markdownLegend = "✓ as expected, ✗ not as expected, ! could not be tested, ○ skipped; " +
	"then the state: ready, admitted (readiness not tested), blocked (by violations) or stuck; " +
	"(flaky) passed on retry, (known) excused failure, † rests on a model; empty: no such cell.\n"

// Markdown writes a job summary for GitHub: the counts, the cells that need a look, and the grid.
func Markdown(out io.Writer, results resultfile.Results, conclusion Conclusion) error {
	var summary strings.Builder
	tallies := Tallies(results.Results)
	writeHeadline(&summary, results, conclusion, tallies)
	for _, tally := range tallies {
		if tally.Status != statusPassed && len(tally.Indexes) > 0 {
			writeList(&summary, results.Results, tally)
		}
	}
	if len(results.Results) > 0 {
		writeGrid(&summary, results.Results, tallies)
	}
	_, err := io.WriteString(out, summary.String())
	return err
}

func writeHeadline(summary *strings.Builder, results resultfile.Results, conclusion Conclusion, tallies []Tally) {
	matrix := cmp.Or(results.Matrix, &resultfile.Matrix{})
	fmt.Fprintf(summary, "# %s: %s\n\n", strings.TrimSpace("gauntlet "+quote(matrix.Name)), conclusion.Text)
	var counts []string
	for _, tally := range tallies {
		if len(tally.Indexes) > 0 || tally.Status == statusFailed || tally.Status == statusPassed {
			counts = append(counts, fmt.Sprintf("%d %s", len(tally.Indexes), tally.Label))
		}
	}
	fmt.Fprintf(summary, "**%s.**", strings.Join(counts, ", "))
	if waived := Waived(results); waived != "" {
		fmt.Fprintf(summary, " %s.", waived)
	}
	if matrix.Run != "" {
		fmt.Fprintf(summary, " Run %s.", quote(matrix.Run))
	}
	if matrix.Shards > 0 {
		fmt.Fprintf(summary, " Shard %d of %d.", matrix.Shard, matrix.Shards)
	}
	if matrix.Cells > len(results.Results) {
		fmt.Fprintf(summary, " These are %d of the matrix's %d cells.", len(results.Results), matrix.Cells)
	}
	summary.WriteString("\n")
	for _, reason := range conclusion.Reasons[:min(len(conclusion.Reasons), maxDifferences)] {
		fmt.Fprintf(summary, "\n- %s\n", quote(reason))
	}
}

func writeList(summary *strings.Builder, results []result.Result, tally Tally) {
	fmt.Fprintf(summary, "\n## %s %d %s\n\n", tally.Symbol, len(tally.Indexes), tally.Label)
	limit := summary.Len() + maxListBytes
	leftOut := 0
	for _, i := range tally.Indexes {
		if item := listItem(results[i]); summary.Len()+len(item) <= limit {
			summary.WriteString(item)
		} else {
			leftOut++
		}
	}
	writeLeftOut(summary, leftOut, "this list")
}

func writeLeftOut(summary *strings.Builder, cells int, of string) {
	if cells > 0 {
		fmt.Fprintf(summary, "\nCells left out of %s for lack of room: %d. All are in report.html and results.json.\n", of, cells)
	}
}

func listItem(r result.Result) string {
	var item strings.Builder
	fmt.Fprintf(&item, "- %s\n", cmp.Or(quote(r.ID), "no id"))
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(&item, "  - %s: %s\n", label, text)
		}
	}
	line("reason", quote(r.Reason))
	differences := slices.Concat(mismatchDetails(r), gapDetails(r))
	for _, difference := range differences[:min(len(differences), maxDifferences)] {
		line(difference.label, quote(difference.text))
	}
	if len(differences) > maxDifferences {
		line("differences left out", fmt.Sprint(len(differences)-maxDifferences))
	}
	for _, attempt := range r.Earlier {
		line("earlier attempt", quote(string(attempt.Verdict)+": "+attempt.Reason))
	}
	if known := r.KnownFailure; known != nil {
		line("known failure", fmt.Sprintf("%s, %s, last day %s", quote(known.Link), quote(string(known.Standing)), quote(known.Expires)))
	}
	// A command that is cut short could do something else.
	line("rerun", codeSpan(Command(r.Rerun)))
	return item.String()
}

func writeGrid(summary *strings.Builder, results []result.Result, tallies []Tally) {
	summary.WriteString("\n## Grid\n\n" + markdownLegend)
	symbols := map[Status]string{}
	for _, tally := range tallies {
		symbols[tally.Status] = tally.Symbol
	}
	leftOut := 0
	for _, table := range Grid(results) {
		hasComponents := slices.ContainsFunc(table.Rows, func(row Row) bool { return len(row.Components) > 0 })
		pendingHead := tableHead(table, hasComponents)
		for _, row := range table.Rows {
			texts := rowHead(row, hasComponents)
			for _, square := range row.Squares {
				texts = append(texts, squareText(results, square, symbols))
			}
			if line := pendingHead + tableLine(texts); summary.Len()+len(line) <= maxSummaryBytes {
				summary.WriteString(line)
				pendingHead = ""
			} else {
				leftOut += len(slices.Concat(row.Squares...))
			}
		}
	}
	writeLeftOut(summary, leftOut, "the grid")
}

func tableHead(table Table, hasComponents bool) string {
	titles := []string{"Case"}
	if hasComponents {
		titles = []string{"Component", "Case"}
	}
	for _, column := range table.Columns {
		titles = append(titles, cmp.Or(quote(column.Platform), strings.TrimSpace(word(column.Kubernetes)+" "+word(column.Profile))))
	}
	return fmt.Sprintf("\n### %s\n\n%s%s|\n", word(table.Scenario), tableLine(titles), strings.Repeat("|---", len(titles)))
}

func rowHead(row Row, hasComponents bool) []string {
	if !hasComponents {
		return []string{word(row.Case)}
	}
	names := make([]string, len(row.Components))
	for i, component := range row.Components {
		names[i] = strings.TrimSpace(word(component.Name) + " " + word(component.Version))
	}
	return []string{strings.Join(names, ", "), word(row.Case)}
}

func squareText(results []result.Result, square []int, symbols map[Status]string) string {
	marks := make([]string, len(square))
	for position, i := range square {
		r := results[i]
		status := StatusOf(r)
		mark := strings.TrimSpace(symbols[status] + " " + word(string(r.State)))
		if status == statusFlaky || status == statusKnown {
			mark += " (" + string(status) + ")"
		}
		if r.Level != "" {
			mark += " (meets " + word(string(r.Level)) + ")"
		}
		if len(r.Modelled) > 0 {
			mark += " †"
		}
		if len(square) > 1 && r.Provider != "" {
			mark = word(r.Provider) + ": " + mark
		}
		marks[position] = mark
	}
	return strings.Join(marks, "; ")
}

// tableLine returns a row of a table. It writes "|" as \x7c, because renderers disagree on "\|" after a backslash.
func tableLine(texts []string) string {
	var line strings.Builder
	for _, text := range texts {
		line.WriteString("| " + strings.ReplaceAll(text, "|", `\x7c`) + " ")
	}
	return line.String() + "|\n"
}

var (
	namePattern = regexp.MustCompile(`^([a-z][a-z0-9]*([-+][a-z0-9]+|\.\d+)*|\d+(\.\d+)+)$`)
	// referencePattern finds the names that GitHub would link: to a commit, an issue or a site.
	referencePattern = regexp.MustCompile(`[0-9a-f]{7}|gh-\d|www\.`)
)

// word leaves a plain name or version bare, which keeps tables narrow.
func word(text string) string {
	if len(text) <= maxQuotedRunes && namePattern.MatchString(text) && !referencePattern.MatchString(text) {
		return text
	}
	return quote(text)
}

func quote(text string) string {
	if runes := []rune(text); len(runes) > maxQuotedRunes {
		text = string(runes[:maxQuotedRunes]) + "…"
	}
	return codeSpan(text)
}

// codeSpan puts a text in backticks, which is the only escape that also stops GitHub's mentions, references and emoji.
func codeSpan(text string) string {
	text = strings.TrimSpace(strings.ReplaceAll(Printable(text), "\n", `\n`))
	if text == "" {
		return ""
	}
	// Renderers limit the length of a delimiter, so escape runs of backticks instead of using a longer one.
	text = strings.ReplaceAll(text, "``", `\x60\x60`)
	if strings.Contains(text, "`") {
		return "`` " + text + " ``"
	}
	return "`" + text + "`"
}
