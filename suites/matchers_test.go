package suites_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

func TestMatchersRefuseACaseThatWasNotTested(t *testing.T) {
	g := NewWithT(t)
	for _, verdict := range []result.Verdict{result.Error, result.Skip, ""} {
		untested := result.Result{}.Ended(verdict, "no cluster")
		untested.State = result.Admitted
		g.Expect(suites.BeAdmitted().Match(untested)).Error().To(MatchError(ContainSubstring("no cluster")))
		g.Expect(suites.Pass().Match(untested)).Error().To(HaveOccurred())
	}
}

func TestMatchersShowTheDifference(t *testing.T) {
	g := NewWithT(t)
	blocked := result.Result{}.Ended(result.Fail, "")
	blocked.State = result.Blocked
	blocked.Violations = []violation.Violation{{Source: violation.PSA, Rule: "privileged"}}

	matcher := suites.BeBlockedBy(violation.Violation{Source: violation.PSA, Rule: "hostPorts"})
	g.Expect(matcher.Match(blocked)).To(BeFalse())
	blocked.Causes = []result.Cause{{Rule: "psa/privileged"}}
	g.Expect(matcher.FailureMessage(blocked)).To(MatchRegexp(`missing: +psa/hostPorts\n +unexpected: +psa/privileged`))
	g.Expect(suites.BeBlockedBy().Match(blocked)).To(BeFalse())
	g.Expect(suites.Pass().Match(blocked)).To(BeFalse())
}
