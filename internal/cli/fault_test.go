package cli

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// A hang takes half a minute to be called one, so the faults are all begun before any is awaited.
func TestAProcessThatDiesOrHangsMidCaseIsAnError(t *testing.T) {
	for _, fault := range []struct {
		program string
		signal  syscall.Signal
		reason  string
	}{
		{"kube-apiserver", syscall.SIGSTOP, "kube-apiserver has not answered"},
		{execute.WorkerCommand, syscall.SIGSTOP, "said nothing for"},
		{"kube-apiserver", syscall.SIGKILL, "kube-apiserver ended (signal: killed)"},
		{execute.WorkerCommand, syscall.SIGKILL, "signal: killed"},
	} {
		w := newWorkplace(t, map[string]string{"s.yaml": midCase})
		command := w.startMidCase()
		w.Expect(syscall.Kill(w.awaitProcess(fault.program), fault.signal)).To(Succeed())
		defer func() {
			w.Expect(command.Wait()).To(MatchError("exit status 3"))
			w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
			w.expectNothingLeft()
			w.Expect(w.results()).To(HaveExactElements(
				HaveField("Verdict", result.Pass), And(HaveField("Verdict", result.Error), HaveField("Reason", ContainSubstring(fault.reason)))))
		}()
	}
}

// mirrorOfPrograms returns a mirror with the programs of the reported case.
func mirrorOfPrograms(t *testing.T) string {
	g := NewWithT(t)
	names := []string{"kube-apiserver", "kube-controller-manager"}
	cached, err := testenv.Assets(t).Kubernetes(t.Context(), release.V(1, 30, 3), names, nil)
	g.Expect(err).NotTo(HaveOccurred())
	mirror := t.TempDir()
	folder := filepath.Join(mirror, "release", "v1.30.3", "bin", "linux")
	g.Expect(os.MkdirAll(folder, 0o700)).To(Succeed())
	g.Expect(os.Symlink(cached, filepath.Join(folder, runtime.GOARCH))).To(Succeed())
	return mirror
}

// runOnSmallDisk gives one of the workplace's folders only so much room.
func (w workplace) runOnSmallDisk(folder, room string, arguments ...string) finished {
	if err := exec.Command("unshare", "--map-root-user", "--mount", "true").Run(); err != nil {
		testenv.Lacking(w.t, "unshare cannot make a mount namespace: "+err.Error())
	}
	command := w.command(arguments...)
	script := testenv.Root("internal", "cli", "testdata", "small-disk.sh")
	wrapped := exec.Command("unshare", slices.Concat([]string{"--map-root-user", "--mount", "sh", script, folder, room}, command.Args)...)
	wrapped.Dir = command.Dir
	wrapped.Env = command.Env
	return w.finish(wrapped)
}

func TestAFullDiskKeepsNoEarlierPass(t *testing.T) {
	files := map[string]string{
		"artifacts/.keep": "", "earlier/results.json": `{"apiVersion": "gauntlet/v1"}`,
		"earlier/junit.xml": `<testsuites name="gauntlet">`, "earlier/results.sarif": `{"driver": {"name": "gauntlet"}}`,
	}
	// The results of this many cases do not fit where those files were.
	for number := range 200 {
		files["in/"+strconv.Itoa(number)+".yaml"] = compliant("web") + "          args: ['" + strconv.Itoa(number) + "']\n"
	}
	w := newWorkplace(t, files)
	w.Expect(w.runOnSmallDisk("artifacts", "12k", "check", "in")).To(And(ends(3, "no space left on device"), HaveField("Stdout", MatchRegexp(`left: \[(gauntlet-files.json)?\]\n$`))))
}

func TestAFullDiskIsAnError(t *testing.T) {
	for _, full := range []struct {
		folder, room string
		flags        []string
	}{
		{"tmp", "16k", nil},
		{"tmp", "1m", nil},
		{"artifacts", "4k", nil},
		{"artifacts", "32k", nil},
		{"cache", "1m", []string{"--cache", "cache", "--mirror", mirrorOfPrograms(t), "--binaries="}},
	} {
		t.Run(full.folder+"/"+full.room, func(t *testing.T) {
			w := newWorkplace(t, map[string]string{"artifacts/.keep": "", "cache/.keep": ""})
			run := w.runOnSmallDisk(full.folder, full.room, append([]string{"run", reported, "--offline"}, full.flags...)...)
			w.Expect(run).To(And(ends(3, "no space left on device"), Not(ends(3, "PASS"))))
			if full.folder == "tmp" {
				w.Expect(run.Stdout).To(HaveSuffix("left: []\n"))
			}
		})
	}
}

func TestFourRunsShareAndMendOneCorruptCache(t *testing.T) {
	programs := filepath.Join("cache", "kubernetes", "v1.30.3", "linux-"+runtime.GOARCH)
	w := newWorkplace(t, map[string]string{
		filepath.Join(programs, "kube-apiserver"): "cut short", filepath.Join(programs, "kube-apiserver.sha256"): "0",
		filepath.Join(programs, "kube-controller-manager.partial"): "left by a killed run",
	})
	mirror := mirrorOfPrograms(t)
	var runs []*exec.Cmd
	for number := range 4 {
		runs = append(runs, w.start("run", reported, "--offline", "--cache", "cache", "--mirror", mirror, "--binaries=", "--artifacts", strconv.Itoa(number)))
	}
	for number, run := range runs {
		w.Expect(run.Wait()).To(Succeed(), func() string { return w.read(strconv.Itoa(number), "results.json") })
	}
	w.expectNothingLeft()
	w.Expect(filepath.Glob(w.path(programs, "*.partial"))).To(BeEmpty())

	w.Expect(os.Chmod(w.path(programs, "kube-apiserver"), 0o644)).To(Succeed())
	w.Expect(w.run("fetch", "1.30", "--offline", "--cache", "cache", "--mirror=", "--binaries=")).To(HaveField("Status", 0))
	w.Expect(os.Stat(w.path(programs, "kube-apiserver"))).To(HaveField("Mode()", os.FileMode(0o755)))
}

func TestAClosedPipeLosesNoResult(t *testing.T) {
	for _, test := range []struct {
		arguments []string
		status    string
		verdict   result.Verdict
	}{
		{[]string{"run", "wrong.yaml"}, "exit status 1", result.Fail},
		// The document is what was asked for, and nobody got it.
		{[]string{"run", reported, "-o", "json"}, "exit status 3", result.Pass},
	} {
		w := newWorkplace(t, map[string]string{"wrong.yaml": header + "  - {name: wrong, expect: {state: admitted}}\n"})
		reading, writing, err := os.Pipe()
		w.Expect(errors.Join(err, reading.Close())).To(Succeed())
		command := w.command(test.arguments...)
		command.Stdout = writing
		command.Stderr = writing
		w.Expect(command.Run()).To(MatchError(test.status))
		w.Expect(writing.Close()).To(Succeed())
		w.expectNothingLeft()
		w.Expect(w.results()).To(HaveExactElements(HaveField("Verdict", test.verdict)))
	}
}
