//go:build nodes

package cli

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestNodesAPodThatCrashesLateIsNotReady(t *testing.T) {
	testenv.Sandbox(t)
	w := inFault(t, "late-crash")
	w.Expect(w.runLine("check crash-6s crash-10s liveness --provider kind")).To(ends(1, "0 passed, 2 failed, 1 could not be tested"))
	crashed := func(name string) OmegaMatcher {
		return resultOf("check/"+name, violates("runtime/readOnlyRootFilesystem", name+"/Deployment/"+name))
	}
	w.Expect(w.results()).To(ConsistOf(crashed("crash-6s"), crashed("crash-10s"),
		resultOf("check/liveness", HaveField("State", result.Stuck), HaveField("Reason", ContainSubstring("failed its liveness probe")))))
}

func TestNodesConstraintsBesideGatekeeperAreEnforced(t *testing.T) {
	testenv.Sandbox(t)
	w := inFault(t, "gatekeeper-not-applied")
	// One pod of the webhook is enough here.
	engine, err := os.ReadFile(testenv.Shared(t, "corpus", "gatekeeper", "v3.23.0", "gatekeeper.yaml"))
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(os.WriteFile(w.path("engine.yaml"), []byte(strings.Replace(string(engine), "replicas: 3", "replicas: 1", 1)), 0o600)).To(Succeed())
	arguments := strings.Fields("check toolbox.yaml gk engine.yaml -n app --provider kind --stable-for 1s")
	w.Expect(w.run(append(arguments, gatekeeperTemplates(t)...)...)).To(ends(1, "2 unexpected violations"))
	w.Expect(w.results()).To(ConsistOf(And(hasGaps(),
		violates("gatekeeper/repo-is-openpolicyagent", "app/Deployment/web"), violates("gatekeeper/container-must-have-limits", "app/Deployment/web"))))
}
