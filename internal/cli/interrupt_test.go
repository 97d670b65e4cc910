package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const patience = "3m"

// twoClusters has a case on a second cluster, so a run with --parallel 1 has plenty left after its first result.
const twoClusters = header + "  - {name: first, expect: {violations: [" + four + "]}}\n" +
	"  - {name: second, cluster: {profile: baseline}, expect: {state: admitted}}\n"

// start runs the program in a process group of its own, as a shell does.
func (w workplace) start(arguments ...string) *exec.Cmd {
	command := w.command(arguments...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	w.Expect(command.Start()).To(Succeed())
	return command
}

func (w workplace) awaitProcess(name string) (id int) {
	w.Eventually(func() int {
		id = testenv.FindProcess(w.dir, name)
		return id
	}, patience, "2ms").ShouldNot(BeZero(), name)
	return id
}

func (w workplace) awaitFirstResult() {
	w.Eventually(w.results, patience, "2ms").Should(ContainElement(HaveField("Verdict", result.Pass)))
}

func (w workplace) interrupt(command *exec.Cmd, signal syscall.Signal) {
	w.Expect(syscall.Kill(-command.Process.Pid, signal)).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("exit status 3"))
	w.expectNothingLeft()
	w.Expect(w.results()).To(ContainElement(And(HaveField("Verdict", result.Error), HaveField("Reason", ContainSubstring("interrupted")))))
}

// midCase has a case that passes, and one that waits for minutes beside it.
const midCase = "apiVersion: gauntlet/v1\nkind: Scenario\nname: mine\ncluster: {kubernetes: 1.30}\ncases:\n" +
	"  - {name: first, deploy: [{component: rancher-agent}], expect: {violations: [" + four + "]}}\n" +
	"  - {name: waits, steps: [{probe: {object: Namespace/default, field: '{.kind}', equals: never, timeout: 2m}}]}\n"

// startUntil returns once the program has printed the text.
func (w workplace) startUntil(text string, arguments ...string) *exec.Cmd {
	command := w.command(arguments...)
	output := gbytes.NewBuffer()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Stdout = output
	command.Stderr = output
	w.Expect(command.Start()).To(Succeed())
	w.Eventually(output, patience, "1ms").Should(gbytes.Say(text))
	return command
}

// startMidCase returns once the first case's result is on the disk.
func (w workplace) startMidCase() *exec.Cmd {
	command := w.start("run", "s.yaml")
	w.awaitFirstResult()
	return command
}

func TestASignalAtEachPhaseLeavesNothingAndPassesNothingUnfinished(t *testing.T) {
	for phase, begin := range map[string]func(workplace) *exec.Cmd{
		"the worker starts": func(w workplace) *exec.Cmd {
			defer w.awaitProcess(execute.WorkerCommand)
			return w.start("run", "s.yaml")
		},
		"the cluster starts": func(w workplace) *exec.Cmd {
			defer w.awaitProcess("kube-apiserver")
			return w.start("run", "s.yaml")
		},
		"the controls run": func(w workplace) *exec.Cmd { return w.startUntil("proving the profile", "run", "s.yaml") },
		"a case runs":      workplace.startMidCase,
	} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
			t.Run(phase+"/"+signal.String(), func(t *testing.T) {
				w := newWorkplace(t, map[string]string{"s.yaml": midCase})
				if command := begin(w); signal == syscall.SIGKILL {
					w.kill(command)
				} else {
					w.interrupt(command, signal)
				}
				w.Expect(w.results()).To(ContainElement(And(HaveField("Case", "waits"), HaveField("Verdict", result.Error))))
				if phase == "a case runs" {
					w.Expect(w.results()).To(ContainElement(HaveField("Verdict", result.Pass)))
					w.Expect(w.read("artifacts", "junit.xml")).To(ContainSubstring("<error"))
				}
			})
		}
	}
}

// kill needs no gauntlet clean, since the worker notices.
func (w workplace) kill(command *exec.Cmd) {
	w.Expect(command.Process.Kill()).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("signal: killed"))
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	w.expectNothingLeft()
}

func TestASignalDuringTheCleanUpChangesNoVerdict(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		w := newWorkplace(t, map[string]string{"s.yaml": header + "  - {name: wrong, expect: {state: admitted}}\n"})
		command := w.startUntil("FAIL", "run", "s.yaml")
		w.Expect(command.Process.Signal(signal)).To(Succeed())
		w.Expect(command.Wait()).NotTo(Succeed())
		w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
		w.expectNothingLeft()
		verdicts := []result.Verdict{result.Fail}
		// The result is shown a moment before it is written.
		if signal == syscall.SIGKILL {
			verdicts = append(verdicts, result.Error)
		}
		w.Expect(w.results()).To(HaveExactElements(HaveField("Verdict", BeElementOf(verdicts))))
	}
}

func TestCleanFindsWhatIsLeftWhenEveryProcessIsKilled(t *testing.T) {
	w := newWorkplace(t, map[string]string{"s.yaml": midCase})
	command := w.startMidCase()
	w.Expect(command.Process.Signal(syscall.SIGSTOP)).To(Succeed())
	w.Expect(syscall.Kill(w.awaitProcess(execute.WorkerCommand), syscall.SIGKILL)).To(Succeed())
	w.Expect(command.Process.Kill()).To(Succeed())
	w.Expect(command.Wait()).NotTo(Succeed())
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	w.Expect(os.ReadDir(w.path("tmp"))).NotTo(BeEmpty())
	w.Expect(w.run("clean")).To(ends(0, "removed gauntlet-"))
	w.Expect(w.results()).To(HaveExactElements(HaveField("Verdict", result.Pass), HaveField("Verdict", result.Error)))
}

func TestCtrlCDuringADownload(t *testing.T) {
	w := newWorkplace(t, nil)
	asked := make(chan struct{})
	mirror := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		if strings.HasSuffix(request.URL.Path, ".sha256") {
			fmt.Fprint(out, strings.Repeat("0", 64))
			return
		}
		close(asked)
		<-request.Context().Done()
	}))
	defer mirror.Close()
	command := w.start("run", reported, "--offline", "--mirror", mirror.URL, "--binaries=", "--cache", t.TempDir())
	w.Eventually(asked, patience).Should(BeClosed())
	w.interrupt(command, syscall.SIGINT)
}

func TestAKilledWorkerCostsOnlyItsOwnCases(t *testing.T) {
	w := newWorkplace(t, map[string]string{"s.yaml": twoClusters})
	command := w.start("run", "s.yaml", "--parallel", "1")
	w.awaitProcess("kube-apiserver")
	w.Expect(syscall.Kill(w.awaitProcess(execute.WorkerCommand), syscall.SIGKILL)).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("exit status 3"))
	w.expectNothingLeft()
	w.Expect(w.results()).To(HaveExactElements(HaveField("Reason", ContainSubstring("signal: killed")), HaveField("Verdict", result.Pass)))
}
