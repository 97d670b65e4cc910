//go:build nodes

package cli

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestNodesReproRebuildsTheKubeletsRefusals(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	w.Expect(w.runWith(`container has runAsNonRoot and image will run as root (pod: "a_one(1)", container: sweep)
container has runAsNonRoot and image has non-numeric user (webapp), cannot verify user is non-root (pod: "b_one(2)", container: ui)
forbidden sysctl: "net.core.somaxconn" not allowlisted`, "repro", "-", "--fix", "-n", "one", "--stable-for=4s")).To(ends(0, "Ready on kind"))
	w.Expect(w.results()).To(HaveExactElements(HaveField("Violations", HaveLen(3)), HaveField("State", result.Ready)))
}

func TestNightlyAFixThatIsAdmittedAndDoesNotRunIsNotTheFix(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	needsRoot := deployment("agent", "securityContext: {runAsUser: 0}") + `          command: [sh, -ec, "touch /etc/agent; exec sleep infinity"]` + "\n"
	w.Expect(w.runWith(needsRoot, "check", "-", "--provider", "kind", "--fix", "-n", "app")).To(ends(1, "Ready on kind"))
	w.Expect(w.results()).To(ConsistOf(HaveField("Fix.Changes", ConsistOf(HaveField("Kind", result.NamespaceLabel)))))
}
