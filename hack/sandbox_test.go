//go:build nodes

// Package hack_test holds hack/sandbox to its promises. Under "make test-nodes" each of these sandboxes is a nested one.
package hack_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const patience = time.Minute

// sandbox runs a part of testdata/inside.sh in a sandbox.
func sandbox(t *testing.T, arguments ...string) *exec.Cmd {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Lacking(t, "the sandbox needs root")
	}
	command := exec.Command(testenv.Root("hack", "sandbox"), append([]string{testenv.Root("hack", "testdata", "inside.sh")}, arguments...)...)
	command.Stderr = t.Output()
	command.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "GAUNTLET_MIRROR=") || strings.HasPrefix(setting, "GAUNTLET_IMAGES=")
	})
	return command
}

func lines(t *testing.T, command *exec.Cmd) []string {
	t.Helper()
	output, err := command.Output()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestNodesSandboxPassesOnArgumentsInputOutputFolderAndStatus(t *testing.T) {
	g := NewWithT(t)
	command := sandbox(t, "mimic", "two words", "")
	command.Dir = t.TempDir()
	command.Stdin = strings.NewReader("input\n")
	output, err := command.Output()
	g.Expect(err).To(MatchError("exit status 7"))
	g.Expect(string(output)).To(Equal(command.Dir + "\n[two words][]\ninput\n"))
}

func TestNodesSandboxHasNoWayOut(t *testing.T) {
	g := NewWithT(t)
	own, err := os.Readlink("/proc/self/ns/net")
	g.Expect(err).NotTo(HaveOccurred())
	seen := lines(t, sandbox(t, "network"))
	g.Expect(seen[0]).To(And(HavePrefix("net:"), Not(Equal(own))))
	g.Expect(seen[1:]).To(ConsistOf("docker0", "lo"), "no other interface, and no default route")
}

func TestNodesSandboxSuppliesTheCommandTheMirrorAndTheImages(t *testing.T) {
	g := NewWithT(t)
	corpus, err := filepath.EvalSymlinks(testenv.Shared(t, "corpus"))
	g.Expect(err).NotTo(HaveOccurred())
	seen := lines(t, sandbox(t, "supplies"))
	g.Expect(seen).To(HaveExactElements(
		"offline 1", "mirror "+corpus, HavePrefix("gauntlet "), HavePrefix("gauntlet.invalid/node:v1.34."),
		"Loaded image: openpolicyagent/gatekeeper:v3.23.0", ContainSubstring("-audit-interval"),
	))
}

func TestNodesSandboxKeepsSettings(t *testing.T) {
	mirror := t.TempDir()
	images := t.TempDir()
	command := sandbox(t, "settings")
	command.Env = append(command.Env, "GAUNTLET_MIRROR="+mirror, "GAUNTLET_IMAGES="+images)
	g := NewWithT(t)
	g.Expect(lines(t, command)).To(Equal([]string{mirror, images}))
	g.Expect(os.ReadDir(images)).To(BeEmpty())
}

// littering is a running sandbox whose command has made a container, a volume, a network and an image.
type littering struct {
	command            *exec.Cmd
	input              io.Closer
	output             *bufio.Reader
	network, runFolder string
}

func startLittering(t *testing.T, arguments ...string) littering {
	t.Helper()
	g := NewWithT(t)
	l := littering{command: sandbox(t, append([]string{"litter"}, arguments...)...)}
	var err error
	l.input, err = l.command.StdinPipe()
	g.Expect(err).NotTo(HaveOccurred())
	output, err := l.command.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	l.output = bufio.NewReader(output)
	l.command.WaitDelay = time.Second
	g.Expect(l.command.Start()).To(Succeed())
	t.Cleanup(func() { _ = l.input.Close(); _ = l.command.Wait() })
	g.Expect(fmt.Fscanln(l.output, &l.network, &l.runFolder)).To(Equal(2))
	g.Expect(l.processes()).NotTo(BeEmpty())
	g.Expect(l.cgroups()).NotTo(BeEmpty())
	return l
}

// processes are those in the sandbox's network namespace or its containers' cgroups.
func (l littering) processes() []string {
	all, _ := filepath.Glob("/proc/[0-9]*")
	return slices.DeleteFunc(all, func(process string) bool {
		network, _ := os.Readlink(process + "/ns/net")
		cgroups, _ := os.ReadFile(process + "/cgroup")
		return network != l.network && !bytes.Contains(cgroups, []byte(filepath.Base(l.runFolder)))
	})
}

func (l littering) cgroups() (found []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == filepath.Base(l.runFolder) {
			found = append(found, path)
		}
		return nil
	})
	return found
}

func (l littering) expectNothingLeft(g *WithT) {
	g.Eventually(l.processes).Should(BeEmpty())
	g.Expect(l.cgroups()).To(BeEmpty())
	g.Expect(l.runFolder).NotTo(BeADirectory())
	g.Expect(os.ReadFile("/proc/self/mountinfo")).NotTo(ContainSubstring("/sandbox/slots/"))
}

func expectEmptyEngine(t *testing.T) {
	t.Helper()
	NewWithT(t).Expect(lines(t, sandbox(t, "inventory"))).To(ConsistOf("bridge", "host", "none", "gauntlet.invalid/node"))
}

func TestNodesSandboxesDoNotMeetAndLeaveNothing(t *testing.T) {
	g := NewWithT(t)
	first := startLittering(t, "daemon")
	expectEmptyEngine(t)
	g.Expect(first.input.Close()).To(Succeed())
	g.Expect(first.command.Wait()).To(Succeed())
	first.expectNothingLeft(g)
	expectEmptyEngine(t)
}

func TestNodesSandboxPassesOnSignals(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 8, syscall.SIGTERM: 9} {
		t.Run(signal.String(), func(t *testing.T) {
			g := NewWithT(t)
			running := startLittering(t)
			g.Expect(running.command.Process.Signal(signal)).To(Succeed())
			g.Expect(running.command.Wait()).To(MatchError(fmt.Sprint("exit status ", status)))
			running.expectNothingLeft(g)
		})
	}
}

func TestNodesSandboxThatIsKilledTakesItsContainersAlong(t *testing.T) {
	g := NewWithT(t)
	running := startLittering(t)
	g.Expect(running.command.Process.Kill()).To(Succeed())
	g.Expect(running.command.Wait()).To(MatchError("signal: killed"))
	g.Eventually(running.processes, patience).Should(BeEmpty())
	expectEmptyEngine(t)
}
