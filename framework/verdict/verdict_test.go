package verdict

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

type list = []violation.Violation

func psa(rule, workload, message string, containers ...string) violation.Violation {
	return violation.Violation{Source: violation.PSA, Rule: rule, Workload: workload, Message: message, Containers: containers}
}

func passIf(matches bool) result.Verdict {
	if matches {
		return result.Pass
	}
	return result.Fail
}

func TestViolationsAreComparedAsSets(t *testing.T) {
	const web, db = "app/Deployment/web", "app/StatefulSet/db"
	observed := result.Observation{State: result.Blocked, Violations: list{
		psa("privileged", web, "web is privileged", "a", "b"),
		psa("privileged", db, "db is privileged", "a", "b"),
		psa("unknown", db, "a new reason"),
	}}
	unknown := psa("unknown", "", "new reason")
	for name, test := range map[string]struct {
		expected            list
		missing, unexpected int
	}{
		"an entry without a workload covers all": {list{psa("privileged", "", ""), unknown}, 0, 0},
		"containers in any order":                {list{psa("privileged", "", "", "b", "a"), unknown}, 0, 0},
		"one workload of two":                    {list{psa("privileged", web, ""), unknown}, 0, 1},
		"too few containers":                     {list{psa("privileged", "", "", "a"), unknown}, 1, 2},
		"too many containers":                    {list{psa("privileged", "", "", "a", "b", "c"), unknown}, 1, 2},
		"a message that only one has":            {list{psa("privileged", "", "web is"), unknown}, 0, 1},
		"an entry too many":                      {list{psa("privileged", "", ""), psa("hostPorts", "", ""), unknown}, 1, 0},
		"unknown without a message":              {list{psa("privileged", "", ""), psa("unknown", "", "")}, 1, 1},
		"another source":                         {list{{Source: violation.PSP, Rule: "privileged"}, unknown}, 1, 2},
		"an empty entry":                         {list{{}}, 1, 3},
		"no entry":                               {nil, 0, 3},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			outcome := Judge(Expectation{Violations: test.expected}, observed)
			g.Expect(outcome.Missing).To(HaveLen(test.missing))
			g.Expect(outcome.Unexpected).To(HaveLen(test.unexpected))
			g.Expect(outcome.Verdict).To(Equal(passIf(test.missing+test.unexpected == 0)))
		})
	}
}

func TestStates(t *testing.T) {
	passing := map[[2]result.State]bool{
		{"", result.Blocked}: true, {result.Blocked, result.Blocked}: true, {result.Ready, result.Ready}: true,
		{result.Admitted, result.Admitted}: true, {result.Admitted, result.Ready}: true,
	}
	states := []result.State{"", result.Ready, result.Admitted, result.Blocked, result.Stuck}
	for _, wanted := range states {
		for _, observed := range states {
			outcome := Judge(Expectation{State: wanted}, result.Observation{State: observed})
			NewWithT(t).Expect(outcome.Verdict).To(Equal(passIf(passing[[2]result.State{wanted, observed}])), "%q, %q", wanted, observed)
		}
	}
}

func TestAStuckWorkloadFailsACaseWhoseViolationsMatch(t *testing.T) {
	violations := list{psa("privileged", "", "")}
	outcome := Judge(Expectation{Violations: violations}, result.Observation{State: result.Stuck, Reason: "quota", Violations: violations})
	g := NewWithT(t)
	g.Expect(outcome.Verdict).To(Equal(result.Fail))
	g.Expect(outcome.Reason).To(Equal("stuck: quota"))
}

func TestWarnings(t *testing.T) {
	policy := psa("privileged", "", "would violate: privileged")
	notice := violation.Violation{Message: "os is deprecated"}
	observed := result.Observation{State: result.Admitted, Warnings: list{policy, notice}}
	for name, test := range map[string]struct {
		expected list
		reason   string
	}{
		"not given":                        {nil, ""},
		"none allowed":                     {list{}, "2 unexpected warnings"},
		"a word of it covers no rule":      {list{{Message: "privileged"}}, "1 unexpected warning"},
		"a notice need not be named":       {list{policy}, ""},
		"a policy's warning must be":       {list{notice}, "1 unexpected warning"},
		"text covers a policy's warning":   {list{{Message: "would violate"}}, ""},
		"a notice that is named must come": {list{policy, {Message: "arch is deprecated"}}, "1 missing warning"},
	} {
		NewWithT(t).Expect(Judge(Expectation{State: result.Admitted, Warnings: test.expected}, observed).Reason).To(Equal(test.reason), name)
	}
}

func TestADenialMustBeEnforcedAndDiagnosedAsExpected(t *testing.T) {
	denial := func(enforced *bool, diagnosis *violation.Diagnosis) []violation.Violation {
		return []violation.Violation{{Source: violation.SELinux, Rule: "r", Enforced: enforced, Diagnosis: diagnosis}}
	}
	modes := &violation.Diagnosis{Cause: violation.FileModes}
	hidden := &violation.Diagnosis{Cause: violation.HiddenDenial}
	for i, test := range []struct {
		expected, observed []violation.Violation
		want               result.Verdict
	}{
		{denial(nil, nil), denial(new(false), modes), result.Pass},
		{denial(new(false), modes), denial(new(false), modes), result.Pass},
		{denial(new(true), nil), denial(new(false), nil), result.Fail},
		{denial(nil, hidden), denial(nil, modes), result.Fail},
		{denial(nil, hidden), denial(nil, nil), result.Fail},
	} {
		outcome := Judge(Expectation{Violations: test.expected}, result.Observation{State: result.Blocked, Violations: test.observed})
		NewWithT(t).Expect(outcome.Verdict).To(Equal(test.want), "row %d", i)
	}
}
