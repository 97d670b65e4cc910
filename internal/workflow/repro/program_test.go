package repro_test

import (
	"os"
	"os/exec"
	"path/filepath"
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

func TestTheFixLeavesTheApplicationInSight(t *testing.T) {
	g := NewWithT(t)
	folder := fixedProgram(t, "Error: EROFS: read-only file system, mkdir '/app/logs'")
	g.Expect(folder.Fix).To(ConsistOf(And(
		HaveField("Patch", ContainSubstring(`"mountPath":"/app/logs"`)),
		HaveField("GivesAway", ContainSubstring("already there")),
	)))
	file := fixedProgram(t, "Error: EROFS: read-only file system, open '/app/x.log'")
	g.Expect(file.Fix).To(BeEmpty())
	g.Expect(file.Workloads[0].Assumption).To(ContainSubstring("might hide the program"))
}

func TestAMadeUpWriteNamesItsOwnPathAndAcceptsAFolderThatIsThere(t *testing.T) {
	g := NewWithT(t)
	for line, verb := range map[string]string{"mkdir /app/logs: read-only file system": "mkdir", "open /app/logs/a: read-only file system": "writing"} {
		script, _, _ := strings.Cut(fixedProgram(t, line).Workloads[0].Template.Spec.Containers[0].Command[2], "; trap")
		try := func(target string) (string, error) {
			output, err := exec.CommandContext(t.Context(), "env", "LC_ALL=C", "sh", "-c", script, "sh", target).CombinedOutput()
			return string(output), err
		}
		folder := t.TempDir()
		g.Expect(try(folder)).To(BeEmpty())
		// A file in the way stops root too.
		g.Expect(os.WriteFile(filepath.Join(folder, "app"), nil, 0o600)).To(Succeed())
		target := filepath.Join(folder, "app", "logs", "a")
		output, err := try(target)
		g.Expect(err).To(HaveOccurred())
		g.Expect(output).To(Equal(verb + " " + target + ": Not a directory\n"))
	}
}

func TestARequestsPathIsNotRebuiltAsAFile(t *testing.T) {
	built := rebuild(t, `2025/01/14 10:02:33 [crit] 7#7: *1 connect() to 10.42.0.9:8080 failed (13: Permission denied) while connecting to upstream, `+
		`client: 10.0.0.1, server: _, request: "GET /reset/SECRET HTTP/1.1", upstream: "http://10.42.0.9:8080/"`, "n")
	g := NewWithT(t)
	g.Expect(built.Cases).To(BeEmpty())
	g.Expect(built.Omitted).To(HaveLen(1))
}
