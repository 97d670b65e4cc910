package repro_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/workflow/repro"
)

// fixedProgram returns the case for a program's error, with its fix.
func fixedProgram(t *testing.T, line string) repro.Case {
	t.Helper()
	built := rebuild(t, line, "n")
	NewWithT(t).Expect(built.AddFixes(false)).To(Succeed())
	NewWithT(t).Expect(built.Cases).To(ConsistOf(HaveField("Workloads", HaveLen(1))), line)
	return built.Cases[0]
}

func commandOf(c repro.Case) string {
	return strings.Join(c.Workloads[0].Template.Spec.Containers[0].Command, " ")
}

func TestAChangeOfUserMakesBothCallsAndGetsBothCapabilities(t *testing.T) {
	g := NewWithT(t)
	for _, line := range []string{
		`error: failed switching to "redis": operation not permitted`,
		`su-exec: setgroups: Operation not permitted`,
		`setpriv: setresuid failed: Operation not permitted`,
		`su: cannot set groups: Operation not permitted`,
		`[emerg] 7#7: initgroups(nginx, 101) failed (1: Operation not permitted)`,
	} {
		made := fixedProgram(t, line)
		g.Expect(commandOf(made)).To(And(ContainSubstring("setgid"), ContainSubstring("setuid")), line)
		g.Expect(made.Fix).To(ConsistOf(HaveField("Patch", ContainSubstring(`"add":["SETGID","SETUID"]`))), line)
	}
}
