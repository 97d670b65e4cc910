package report

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

func markdownOf(t *testing.T, results resultfile.Results) string {
	t.Helper()
	var out strings.Builder
	NewWithT(t).Expect(Markdown(&out, results, Conclude(results))).To(Succeed())
	return out.String()
}

func TestMarkdownOfAMatrix(t *testing.T) {
	flaky := agentCell("0.9.0", "1.30.3", "restricted", "kind")
	flaky.State = result.Ready
	flaky.Flaky = true
	flaky.Earlier = []result.Attempt{{Verdict: result.Error, Reason: "no node"}}
	known := agentCell("0.10.2", "1.34.0", "restricted", "local").Ended(result.Fail, "1 unexpected violation")
	known.KnownFailure = &result.KnownFailure{Link: "https://example.com/1", Expires: "2027-01-31", Standing: result.Excused}
	known.Modelled = []string{"scc"}
	results := resultfile.New([]result.Result{agentCell("0.9.0", "1.30.3", "restricted", "local"), flaky, known})
	results.Matrix = &resultfile.Matrix{Name: "nightly", Cells: 9, Shard: 1, Shards: 3}

	NewWithT(t).Expect(markdownOf(t, results)).To(Equal(strings.ReplaceAll(`# gauntlet ´nightly´: incomplete, 3 of 9 cells

**0 failed, 1 failed as known, 1 passed on retry, 1 passed.** Shard 1 of 3. These are 3 of the matrix's 9 cells.

## ✗ 1 failed as known

- ´s/c@1.34.0,restricted,agent=0.10.2´
  - reason: ´1 unexpected violation´
  - known failure: ´https://example.com/1´, ´excused´, last day ´2027-01-31´

## ✓ 1 passed on retry

- ´s/c@1.30.3,restricted,agent=0.9.0´
  - earlier attempt: ´error: no node´

## Grid

`+markdownLegend+`
### s

| Component | Case | 1.30 restricted | 1.34 restricted |
|---|---|---|---|
| agent 0.9.0 | c | kind: ✓ ready (flaky); local: ✓ blocked |  |
| agent 0.10.2 | c |  | ✗ blocked (known) † |
`, "´", "`")))
}

func TestMarkdownOfAPlainRunShowsTheDifferenceAndTheRerun(t *testing.T) {
	NewWithT(t).Expect(markdownOf(t, resultfile.New([]result.Result{failed()}))).To(And(
		HavePrefix("# gauntlet: failed\n"),
		ContainSubstring("  - unexpected: `psa/privileged on app/Pod/p [a]`\n  - rerun: `gauntlet run 'my dir/s.yaml/c'`\n"),
		HaveSuffix("| Case | `RKE2 1.30 with its CIS profile` |\n|---|---|\n| c | ✗ † |\n"),
	))
}

func TestMarkdownOfNothingIsNoPass(t *testing.T) {
	NewWithT(t).Expect(markdownOf(t, resultfile.New(nil))).To(Equal("# gauntlet: incomplete\n\n**0 failed, 0 passed.**\n"))
}

func TestUsersTextIsNeverMarkdown(t *testing.T) {
	codeSpans := regexp.MustCompile("`` (?:[^`\n]|`[^`\n])*? ``|`[^`\n]+`")
	for _, text := range []string{
		"@evil", "<img src=evil>", "[evil](https://example.com)", "evil | evil", `evil \| evil`, "evil\n\n# evil\r- evil", "`evil", "evil``` *evil*",
		"evil` `` `evil", `evil\`, ":evil:", "www.evil", "evil-gh-1", "evil-abcdef0", "evil\u202e\x1b", "$evil$", "evil_evil_",
	} {
		t.Run(text, func(t *testing.T) {
			g := NewWithT(t)
			r := agentCell(text, text, text, text).Ended(result.Fail, text)
			r.Scenario = text
			r.Case = text
			r.State = result.State(text)
			r.Components[0].Name = text
			r.Rerun = []string{text}
			r.Earlier = []result.Attempt{{Verdict: result.Verdict(text), Reason: text}}
			r.KnownFailure = &result.KnownFailure{Link: text, Expires: text, Standing: result.Standing(text)}
			results := resultfile.New([]result.Result{r, r})
			results.Matrix = &resultfile.Matrix{Name: text, Run: text}

			summary := markdownOf(t, results)
			g.Expect(summary).To(And(ContainSubstring("evil"), Equal(Printable(summary))))
			g.Expect(codeSpans.ReplaceAllString(summary, "")).NotTo(MatchRegexp("evil|`"))
			_, table, _ := strings.Cut(summary, "\n| Component")
			g.Expect(strings.Count(table, "|")).To(Equal(3*4-1), "three lines of three columns")
		})
	}
}

func TestASummaryFitsGitHubAndAccountsForEveryCell(t *testing.T) {
	const cells = 5000
	g := NewWithT(t)
	var results []result.Result
	for i := range cells {
		r := agentCell(fmt.Sprintf("1.%d.0", i), "1.30.3", "restricted", "local").Ended(result.Fail, strings.Repeat("é", 2000))
		r.Scenario = strings.Repeat("s", 200) + strconv.Itoa(i)
		results = append(results, r)
	}
	summary := markdownOf(t, resultfile.New(results))
	g.Expect(len(summary)).To(BeNumerically("<", 1<<20))
	g.Expect(summary).To(And(
		ContainSubstring("left out of this list for lack of room: %d.", cells-strings.Count(summary, "  - reason:")),
		ContainSubstring("left out of the grid for lack of room: %d.", cells-strings.Count(summary, "✗ blocked")),
	))
}
