//go:build nodes

package cli

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestNodesReproRebuildsWhatKubeletsAndKernelsRefuse(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	w.Expect(w.runWith(`container has runAsNonRoot and image will run as root (pod: "a_one(1)", container: sweep)
container has runAsNonRoot and image has non-numeric user (webapp), cannot verify user is non-root (pod: "b_one(2)", container: ui)
forbidden sysctl: "net.core.somaxconn" not allowlisted
cannot load seccomp profile "/var/lib/kubelet/seccomp/a.json": open /var/lib/kubelet/seccomp/a.json: no such file or directory
mkdir: cannot create directory '/var/cache/web/tmp': Read-only file system
chown: changing ownership of '/data': Operation not permitted
open /certs/tls.key: permission denied`, "repro", "-", "--fix", "-n", "one", "--stable-for=4s")).To(ends(0, "Ready on kind"))
	w.Expect(w.results()).To(HaveExactElements(
		HaveField("Violations", HaveLen(4)),
		HaveField("State", result.Ready),
		HaveField("Violations", HaveLen(3)),
		HaveField("State", result.Ready),
	))
	w.Expect(w.read("artifacts", "reply.md")).To(And(ContainSubstring("emptyDir at `/var/cache/web`"), ContainSubstring("CHOWN"), ContainSubstring("fsGroup")))
}

func TestNightlyEveryReportIsReproducedAndFixed(t *testing.T) {
	testenv.Guest(t)
	reports, err := filepath.Glob(filepath.Join(testenv.Shared(t, "reports"), "*.txt"))
	NewWithT(t).Expect(reports, err).To(HaveLen(5))
	for _, report := range reports {
		w := newWorkplace(t, nil)
		w.Expect(w.run("repro", report, "--fix", "--stable-for=4s")).To(ends(0, "seen:"), report)
	}
}

func TestNightlyAFixThatIsAdmittedAndDoesNotRunIsNotTheFix(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	needsRoot := deployment("agent", "securityContext: {runAsUser: 0}") + `          command: [sh, -ec, "touch /etc/agent; exec sleep infinity"]` + "\n"
	w.Expect(w.runWith(needsRoot, "check", "-", "--provider", "kind", "--fix", "-n", "app")).To(ends(1, "Ready on kind"))
	w.Expect(w.results()).To(ConsistOf(HaveField("Fix.Changes", ConsistOf(HaveField("Kind", result.NamespaceLabel)))))
}
