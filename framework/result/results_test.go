package result

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOverall(t *testing.T) {
	for _, test := range []struct {
		verdicts      []Verdict
		plain, strict Verdict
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
		overall := []Verdict{New(results).Overall(false), New(results).Overall(true)}
		NewWithT(t).Expect(overall).To(Equal([]Verdict{test.plain, test.strict}), "%v", test.verdicts)
	}
}

func TestTheDocumentHasEveryKeyOfTheContractAndNoNull(t *testing.T) {
	NewWithT(t).Expect(json.Marshal(New([]Result{{}}))).To(MatchJSON(`{"apiVersion": "gauntlet/v1", "kind": "Results", "results": [{
		"id": "", "scenario": "", "case": "", "provider": "", "kubernetes": "", "profiles": [],
		"verdict": "", "state": "", "reason": "", "seconds": 0, "attempts": 0,
		"violations": [], "missing": [], "unexpected": [], "warnings": [], "exempted": [], "workloads": [], "notChecked": [],
		"modelled": [], "controls": [], "steps": []}]}`))
}
