//go:build nodes

package cli

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// neverEnds has a pod that sleeps, and a probe that waits for a line which it never writes.
func neverEnds() map[string]string {
	return map[string]string{
		"s.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ndeploy: [{manifest: pod.yaml, namespace: kube-system}]\n" +
			"cases: [{name: waits, steps: [{probe: {object: kube-system/Pod/p, log: never, timeout: 1h}}]}]\n",
		"pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: 'gauntlet.invalid/toolbox:1000'}]}}",
	}
}

func (w workplace) docker(arguments ...string) []string {
	output, err := exec.Command("docker", arguments...).Output()
	w.Expect(err).NotTo(HaveOccurred())
	return strings.Fields(string(output))
}

func (w workplace) expectEmptyEngine() {
	w.Expect(w.docker("ps", "--all", "--quiet")).To(BeEmpty())
	w.Expect(w.docker("volume", "ls", "--quiet")).To(BeEmpty())
}

func TestNodesANodeThatDiesMidCaseIsAnError(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, neverEnds())
	command := w.start("run", "s.yaml")
	var node string
	w.Eventually(func() error {
		node = strings.Join(w.docker("ps", "--quiet"), "")
		return exec.Command("docker", "exec", node, "pgrep", "--full", "^/bin/sleep").Run()
	}, patience, "500ms").Should(Succeed())

	w.docker("kill", node)
	w.Expect(command.Wait()).To(MatchError("exit status 3"))
	w.Expect(w.results()).To(HaveExactElements(And(HaveField("Verdict", result.Error), HaveField("Reason", ContainSubstring("died")))))
	w.expectNothingLeft()
	w.expectEmptyEngine()
}

func TestNodesADeadEngineIsAnError(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, neverEnds())
	w.Expect(w.finish(withEnv(w.command("run", "s.yaml"), "DOCKER_HOST=unix://"+w.path("dead.sock")))).To(And(
		HaveField("Status", 3), HaveField("Stdout", MatchRegexp(`ERROR s/waits .*\n.*docker does not answer`))))
}

func TestNodesCleanRemovesTheNodeOfAKilledSupervisor(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	record, _ := w.keep(t, "up", "--provider", "kind")
	w.Expect(w.connect(record).CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})).To(HaveField("Items", HaveLen(1)))

	w.Expect(syscall.Kill(record.PID, syscall.SIGKILL)).To(Succeed())
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	w.Expect(w.docker("ps", "--quiet")).To(HaveLen(1))
	w.Expect(w.run("clean")).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring("removed "+record.Name))))
	w.expectEmptyEngine()
}

func TestNodesTheDoubleOfRKE2YieldsNoResult(t *testing.T) {
	const version = "v1.25.5+rke2r2"
	testenv.LeavesNothing(t)
	w := newWorkplace(t, nil)
	finished := w.run("run", "rke2-cis-profile-name/as-reported", "--rke2-files", testenv.WriteFiles(t, testenv.RKE2Release(t, version)))
	w.Expect(finished).To(And(HaveField("Status", 3), HaveField("Stdout", ContainSubstring("is not RKE2's release "+version))))
}

func TestNodesDoctorAsksTheEngine(t *testing.T) {
	testenv.Sandbox(t)
	w := newWorkplace(t, nil)
	w.Expect(w.run("doctor").Stdout).To(MatchRegexp(`ok +provider kind`))
	w.Expect(w.run("doctor", "--kubernetes", "1.31").Stdout).To(And(
		MatchRegexp(`missing +provider kind .*gauntlet image build --kubernetes 1.31`), MatchRegexp(`missing +provider rke2 .*--rke2-files`)))
	w.Expect(w.finish(withEnv(w.command("doctor"), "DOCKER_HOST=unix://"+w.path("no.sock"))).Stdout).To(MatchRegexp(`missing +provider kind .*docker`))
}
