package main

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

	"github.com/gauntlet-e2e/gauntlet/framework/result"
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

func TestCtrlCWhileAClusterStarts(t *testing.T) {
	for _, program := range []string{workerCommand, "kube-apiserver", "kube-controller-manager"} {
		t.Run(program, func(t *testing.T) {
			w := newWorkplace(t, map[string]string{"s.yaml": twoClusters})
			command := w.start("run", "s.yaml", "--parallel", "1")
			w.awaitProcess(program)
			w.interrupt(command, syscall.SIGINT)
		})
	}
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

func TestFinishedResultsSurviveASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		w := newWorkplace(t, map[string]string{"s.yaml": twoClusters})
		command := w.start("run", "s.yaml", "--parallel", "1")
		w.awaitFirstResult()
		w.interrupt(command, signal)
		w.Expect(w.results()).To(HaveExactElements(HaveField("Verdict", result.Pass), HaveField("Verdict", result.Error)))
		w.Expect(w.read("artifacts", "junit.xml")).To(ContainSubstring(`errors="1"`))
	}
}

func TestNothingOutlivesAKilledRun(t *testing.T) {
	w := newWorkplace(t, map[string]string{"s.yaml": twoClusters})
	command := w.start("run", "s.yaml", "--parallel", "1")
	w.awaitProcess("kube-controller-manager")
	w.Expect(command.Process.Kill()).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("signal: killed"))
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	w.Expect(os.ReadDir(w.path("tmp"))).To(BeEmpty())
	w.Expect(w.results()).To(ContainElement(HaveField("Verdict", result.Error)))
}

func TestAKilledWorkerCostsOnlyItsOwnCases(t *testing.T) {
	w := newWorkplace(t, map[string]string{"s.yaml": twoClusters})
	command := w.start("run", "s.yaml", "--parallel", "1")
	w.awaitProcess("kube-apiserver")
	w.Expect(syscall.Kill(w.awaitProcess(workerCommand), syscall.SIGKILL)).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("exit status 3"))
	w.expectNothingLeft()
	w.Expect(w.results()).To(HaveExactElements(HaveField("Reason", ContainSubstring("signal: killed")), HaveField("Verdict", result.Pass)))
}
