package resultfile

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

func TestOverall(t *testing.T) {
	for _, test := range []struct {
		verdicts       []result.Verdict
		lenient, plain result.Verdict
	}{
		{nil, result.Error, result.Error},
		{[]result.Verdict{result.Skip}, result.Error, result.Error},
		{[]result.Verdict{result.Pass}, result.Pass, result.Pass},
		{[]result.Verdict{result.Pass, result.Skip}, result.Pass, result.Error},
		{[]result.Verdict{result.Pass, result.Error}, result.Error, result.Error},
		{[]result.Verdict{result.Pass, ""}, result.Error, result.Error},
		{[]result.Verdict{result.Error, result.Fail, result.Skip}, result.Fail, result.Fail},
	} {
		var results []result.Result
		for _, verdict := range test.verdicts {
			results = append(results, result.Result{}.Ended(verdict, ""))
		}
		on := func(terms Terms) result.Verdict { return Results{Terms: terms, Results: results}.Overall() }
		overall := []result.Verdict{on(Terms{AllowSkips: true}), on(Terms{}), on(Terms{AllowSkips: true, Strict: true})}
		NewWithT(t).Expect(overall).To(Equal([]result.Verdict{test.lenient, test.plain, test.plain}), "%v", test.verdicts)
	}
}

func TestNoRunPassesOnInertCasesOrWithAGap(t *testing.T) {
	g := NewWithT(t)
	passed := result.Result{}.Ended(result.Pass, "")
	inert := result.Result{Inert: true}.Ended(result.Pass, "")
	known := result.Result{KnownFailure: &result.KnownFailure{Standing: result.Excused}}.Ended(result.Fail, "")
	g.Expect(New([]result.Result{inert}).Overall()).To(Equal(result.Error))
	g.Expect(New([]result.Result{inert, passed, known}).Overall()).To(Equal(result.Pass))
	known.Gaps = []result.Gap{result.FileGap("a", "")}
	g.Expect(New([]result.Result{passed, known}).Overall()).To(Equal(result.Error))
}

func TestTheDocumentHasEveryKeyOfTheContractAndNoNull(t *testing.T) {
	NewWithT(t).Expect(json.Marshal(New([]result.Result{{}}))).To(MatchJSON(`{"apiVersion": "gauntlet/v1", "kind": "Results", "results": [{
		"id": "", "scenario": "", "case": "", "provider": "", "kubernetes": "", "profiles": [],
		"verdict": "", "state": "", "reason": "", "seconds": 0, "attempts": 0,
		"violations": [], "missing": [], "unexpected": [], "warnings": [], "exempted": [], "workloads": [], "notChecked": [],
		"gaps": [], "accepted": [], "modelled": [], "controls": [], "steps": []}]}`))
}
