package report_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

func cellWith(id string, verdict result.Verdict, rules ...string) result.Result {
	cell := result.Result{ID: id}.Ended(verdict, "")
	for _, rule := range rules {
		cell.Violations = append(cell.Violations, violation.Violation{Source: violation.PSA, Rule: rule, Message: "pod-" + string(verdict)})
	}
	return cell
}

func TestShardsAreMergedOnlyIfTheyAreTheWholeOfOneRun(t *testing.T) {
	g := NewWithT(t)
	merge := func(change func(second *report.Source)) (resultfile.Results, error) {
		var sources []report.Source
		for i, id := range []string{"b", "a"} {
			source := report.Source{Results: resultfile.New([]result.Result{cellWith(id, result.Pass)}), File: id + ".json"}
			source.Matrix = &resultfile.Matrix{Name: "m", Digest: "d", Cells: 2, Shard: i + 1, Shards: 2}
			sources = append(sources, source)
		}
		change(&sources[1])
		return report.Merge(slices.DeleteFunc(sources, func(source report.Source) bool { return source.File == "" }))
	}
	g.Expect(merge(func(*report.Source) {})).To(And(
		HaveField("Results", HaveExactElements(HaveField("ID", "a"), HaveField("ID", "b"))), HaveField("Matrix.Shards", 0)))
	for want, change := range map[string]func(*report.Source){
		"shard 2/2 of m is missing":           func(s *report.Source) { s.File = "" },
		"are both shard 1":                    func(s *report.Source) { s.Matrix.Shard = 1 },
		`from the matrix "other"`:             func(s *report.Source) { s.Matrix.Name = "other" },
		"were changed in between":             func(s *report.Source) { s.Matrix.Digest = "e" },
		"the files that the scenarios deploy": func(s *report.Source) { s.Matrix.Files = "f" },
		`from the run "7"`:                    func(s *report.Source) { s.Matrix.Run = "7" },
		"from gauntlet v2":                    func(s *report.Source) { s.Matrix.Gauntlet = "v2" },
		"one of 3 shards":                     func(s *report.Source) { s.Matrix.Shards = 3 },
		"a.json is no shard":                  func(s *report.Source) { s.Matrix = nil },
		"both have the cell b":                func(s *report.Source) { s.Results.Results[0].ID = "b" },
		"the shards have 1 cells":             func(s *report.Source) { s.Results.Results = nil },
	} {
		_, err := merge(change)
		g.Expect(err).To(MatchError(ContainSubstring(want)))
	}
}

func TestADiffHasEachKindOfChange(t *testing.T) {
	g := NewWithT(t)
	older := resultfile.New([]result.Result{
		cellWith("same", result.Pass, "a"), cellWith("broke", result.Pass), cellWith("untested", result.Pass, "a"), cellWith("mended", result.Fail),
		cellWith("changed", result.Fail, "a"), cellWith("skipped", result.Pass, "a"), cellWith("gone", result.Pass),
	})
	newer := resultfile.New([]result.Result{
		cellWith("same", result.Pass, "a"), cellWith("broke", result.Fail), cellWith("untested", result.Error), cellWith("mended", result.Pass),
		cellWith("changed", result.Fail, "b"), cellWith("skipped", result.Skip), cellWith("new", result.Pass), cellWith("new\nbroken", result.Fail),
	})
	diff := report.Compare(older, newer)
	g.Expect(report.Text{}.Diff(diff)).To(Equal(`Newly failing (3)
  broke: fail, was pass
  untested: error, was pass
  new broken: fail, was absent
Vanished (1)
  gone: absent, was pass
Newly skipped (1)
  skipped: skip, was pass
Changed violations (1)
  changed: fail, was fail
      - psa/a
      + psa/b
Newly passing (1)
  mended: pass, was fail
Added (1)
  new: pass, was absent
`))
	g.Expect(diff.NeedsALook()).To(BeTrue())
	g.Expect(report.Compare(older, older).NeedsALook()).To(BeFalse())
}
