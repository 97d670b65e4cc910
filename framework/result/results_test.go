package result

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOverall(t *testing.T) {
	for _, test := range []struct {
		verdicts       []Verdict
		lenient, plain Verdict
	}{
		{nil, Error, Error},
		{[]Verdict{Skip}, Error, Error},
		{[]Verdict{Pass}, Pass, Pass},
		{[]Verdict{Pass, Skip}, Pass, Error},
		{[]Verdict{Pass, Error}, Error, Error},
		{[]Verdict{Pass, ""}, Error, Error},
		{[]Verdict{Error, Fail, Skip}, Fail, Fail},
	} {
		var results []Result
		for _, verdict := range test.verdicts {
			results = append(results, Result{}.Ended(verdict, ""))
		}
		on := func(terms Terms) Verdict { return Results{Terms: terms, Results: results}.Overall() }
		overall := []Verdict{on(Terms{AllowSkips: true}), on(Terms{}), on(Terms{AllowSkips: true, Strict: true})}
		NewWithT(t).Expect(overall).To(Equal([]Verdict{test.lenient, test.plain, test.plain}), "%v", test.verdicts)
	}
}

func TestNoRunPassesOnInertCasesOrWithAGap(t *testing.T) {
	g, passed := NewWithT(t), Result{}.Ended(Pass, "")
	inert := Result{Inert: true}.Ended(Pass, "")
	known := Result{KnownFailure: &KnownFailure{Standing: Excused}}.Ended(Fail, "")
	g.Expect(New([]Result{inert}).Overall()).To(Equal(Error))
	g.Expect(New([]Result{inert, passed, known}).Overall()).To(Equal(Pass))
	known.Gaps = []Gap{FileGap("a", "")}
	g.Expect(New([]Result{passed, known}).Overall()).To(Equal(Error))
}

func TestTheDocumentHasEveryKeyOfTheContractAndNoNull(t *testing.T) {
	NewWithT(t).Expect(json.Marshal(New([]Result{{}}))).To(MatchJSON(`{"apiVersion": "gauntlet/v1", "kind": "Results", "results": [{
		"id": "", "scenario": "", "case": "", "provider": "", "kubernetes": "", "profiles": [],
		"verdict": "", "state": "", "reason": "", "seconds": 0, "attempts": 0,
		"violations": [], "missing": [], "unexpected": [], "warnings": [], "exempted": [], "workloads": [], "notChecked": [],
		"gaps": [], "accepted": [], "modelled": [], "controls": [], "steps": []}]}`))
}
