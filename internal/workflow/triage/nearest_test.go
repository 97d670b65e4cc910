package triage_test

import (
	"path"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// violations takes each as "source/rule", and then its containers.
func violations(names ...string) (all []violation.Violation) {
	for _, name := range names {
		words := strings.Fields(name)
		source, rule, _ := strings.Cut(words[0], "/")
		all = append(all, violation.Violation{Source: violation.Source(source), Rule: rule, Containers: words[1:]})
	}
	return all
}

func expecting(selector string, names ...string) scenario.Case {
	return scenario.Case{Selector: selector, Name: path.Base(selector), Steps: []scenario.Step{{}, {Expect: &verdict.Expectation{Violations: violations(names...)}}}}
}

func knownCases() []scenario.Case {
	return []scenario.Case{
		expecting("many/a", "psa/hostPorts", "psa/privileged", "psa/sysctls"),
		expecting("few/a", "psa/hostPorts other", "psa/privileged"),
		expecting("named/a", "psa/hostPorts web", "psa/sysctls"),
		expecting("scc/variant", "scc/volumes"),
		expecting("scc/as-reported", "scc/volumes", "scc/seccomp"),
		expecting("policy/a", "vap/no-root"),
	}
}

func TestTheNearestCase(t *testing.T) {
	for _, one := range []struct {
		found         []string
		same, anyRule string
	}{
		{[]string{"psa/privileged", "psa/sysctls"}, "many/a", "many/a"},
		{[]string{"psa/privileged"}, "few/a", "few/a"},
		{[]string{"psa/privileged web"}, "few/a", "few/a"},
		{[]string{"psa/hostPorts web"}, "named/a", "named/a"},
		{[]string{"psa/hostPorts"}, "few/a", "few/a"},
		{[]string{"scc/volumes"}, "scc/as-reported", "scc/as-reported"},
		{[]string{"scc/fsGroup"}, "", "scc/as-reported"},
		{[]string{"kyverno/a"}, "", "policy/a"},
		{[]string{"gatekeeper/a"}, "", "policy/a"},
		{[]string{"cis/profile"}, "", ""},
	} {
		found := violations(one.found...)
		NewWithT(t).Expect([]string{triage.Nearest(knownCases(), found, false), triage.Nearest(knownCases(), found, true)}).To(Equal([]string{one.same, one.anyRule}), "%q", one.found)
	}
}

func TestEachFindingGetsACaseThatExpectsItsRule(t *testing.T) {
	var findings []triage.Finding
	for _, one := range violations("psa/privileged", "psa/sysctls", "psa/procMount") {
		findings = append(findings, triage.Finding{Violation: one, Line: 1})
	}
	findings = append(findings, triage.Finding{Violation: findings[0].Violation, Line: 2})
	triage.Match(knownCases(), findings)
	NewWithT(t).Expect(findings).To(HaveExactElements(
		HaveField("Scenario", "many/a"), HaveField("Scenario", "many/a"), HaveField("Scenario", ""), HaveField("Scenario", "few/a")))
}
