package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gauntlet-e2e/gauntlet/internal/execute/ledger"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// keep runs a command that leaves one cluster running. A test that fails does not leave it behind.
func (w workplace) keep(t *testing.T, arguments ...string) (record ledger.Record, stdout []byte) {
	t.Cleanup(func() { _ = w.command("down").Run() })
	stdout, err := w.command(arguments...).Output()
	w.Expect(err).NotTo(HaveOccurred())
	records, err := ledger.Ledger(w.path("state")).Records()
	w.Expect(records, err).To(HaveLen(1))
	return records[0], stdout
}

func (w workplace) connect(record ledger.Record) kubernetes.Interface {
	w.Expect(os.Stat(record.Kubeconfig)).To(HaveField("Mode()", os.FileMode(0o600)))
	config, err := clientcmd.BuildConfigFromFlags("", record.Kubeconfig)
	w.Expect(err).NotTo(HaveOccurred())
	return kubernetes.NewForConfigOrDie(config)
}

func TestAKeptClusterHasTheCasesObjectsUntilDown(t *testing.T) {
	w := newWorkplace(t, nil)
	record, _ := w.keep(t, "run", reported, "--keep")
	w.Expect(w.connect(record).AppsV1().StatefulSets("cattle-fleet-system").Get(t.Context(), "fleet-agent", metav1.GetOptions{})).Error().NotTo(HaveOccurred())

	w.Expect(w.command("clean").Output()).To(ContainSubstring("left " + record.Name))
	w.Expect(w.command("down", "gauntlet-other").Run()).To(MatchError("exit status 2"))
	w.Expect(w.command("down", record.Name).Output()).To(ContainSubstring("removed " + record.Name))
	w.Eventually(testenv.ProcessesIn).WithArguments(w.dir).Should(BeEmpty())
	w.expectNothingLeft()
}

func TestCleanRemovesWhatAKilledSupervisorLeftAndNothingElse(t *testing.T) {
	w := newWorkplace(t, nil)
	record, stdout := w.keep(t, "up", "--kubernetes", "1.30", "-o", "json")
	var printed ledger.Record
	w.Expect(json.Unmarshal(stdout, &printed)).To(Succeed())
	w.Expect(printed).To(And(Equal(record), HaveField("Title", "local 1.30.3 restricted")))

	w.Expect(syscall.Kill(record.PID, syscall.SIGKILL)).To(Succeed())
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	usersOwn := w.path("tmp", "gauntlet-notes")
	w.Expect(os.Mkdir(usersOwn, 0o700)).To(Succeed())
	w.Expect(w.command("clean").Output()).To(ContainSubstring("removed " + record.Name))
	w.Expect(os.Remove(usersOwn)).To(Succeed())
	w.expectNothingLeft()
}

func TestUpSaysWhyAClusterDidNotStart(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.run("up", "--provider", "local", "--profile", "cis")).To(And(HaveField("Status", 3), HaveField("Stderr", ContainSubstring("a node that runs pods"))))
	unavailable := w.command("up", "--offline", "--cache", t.TempDir(), "--mirror=", "--binaries=")
	w.Expect(w.finish(withEnv(unavailable, "PATH="))).To(And(HaveField("Status", 3), HaveField("Stderr", ContainSubstring("--mirror"))))
}

func withEnv(command *exec.Cmd, settings ...string) *exec.Cmd {
	command.Env = append(command.Env, settings...)
	return command
}

func TestWithNoEngineACaseThatNeedsANodeIsSkipped(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.finish(withEnv(w.command("run", "root-image"), "PATH="))).To(And(
		HaveField("Status", 3), HaveField("Stdout", MatchRegexp(`SKIP  root-image/as-reported .*\n.*install Docker or Podman`))))
}
