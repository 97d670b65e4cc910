package cli

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func (w workplace) put(name, content string) {
	w.Expect(os.MkdirAll(filepath.Dir(w.path(name)), 0o755)).To(Succeed())
	w.Expect(os.WriteFile(w.path(name), []byte(content), 0o600)).To(Succeed())
}

func TestAnInputInTheWayOfEvidenceStays(t *testing.T) {
	w := inFault(t, "artifacts-dot-deletes-input")
	w.put("cases/web/refused/app.yaml", w.read("good.yaml"))
	before := testenv.ReadFiles(t, w.dir)
	w.Expect(w.runLine("run web.yaml --artifacts .")).To(And(ends(2, "cases/web/refused/app.yaml is in the way"), Not(ends(2, "starting"))))
	after := testenv.ReadFiles(t, w.dir)
	delete(after, artifacts.RecordFile)
	w.Expect(after).To(Equal(before))
}

func TestReportCopiesOnlyEvidence(t *testing.T) {
	w := inFault(t, "report-deletes-clusters")
	w.put("a/clusters/prod/kubeconfig", "first")
	w.put("b/clusters/prod/notes", "second")
	w.Expect(w.runLine("check good.yaml --artifacts a")).To(HaveField("Status", 0))
	w.Expect(w.runLine("report a --artifacts b")).To(HaveField("Status", 0))
	w.Expect(testenv.ReadFiles(t, w.path("b", "clusters", "prod"))).To(Equal(map[string]string{"notes": "second"}))
	w.Expect(w.read("b", "cases", "check", "good.yaml", "applied.yaml")).To(ContainSubstring("kind: Deployment"))

	w.Expect(os.RemoveAll(w.path("a", "cases"))).To(Succeed())
	for _, namespace := range []string{"one", "two"} {
		w.Expect(w.runLine("check good.yaml --artifacts a -n " + namespace)).To(HaveField("Status", 0))
	}

	// This is how a release that kept no record has left its folder.
	w.Expect(os.Remove(w.path("b", artifacts.RecordFile))).To(Succeed())
	w.put("b/cases/check/good.yaml/my-notes.log", "mine")
	w.Expect(w.runLine("check good.yaml --artifacts b")).To(ends(2, "my-notes.log is in the way"))
	w.Expect(w.runLine("check good.yaml b --artifacts b")).To(ends(0, "1 passed, 0 failed\n"))
	w.Expect(w.path("b", artifacts.PageFile)).NotTo(BeAnExistingFile())
}

func TestReproReplacesOnlyWhatItWrote(t *testing.T) {
	w := inFault(t, "repro-overwrites")
	w.Expect(w.runLine("repro ticket.txt")).To(HaveField("Status", 0))
	w.Expect(w.runLine("repro ticket.txt --name other")).To(HaveField("Status", 0))
	edited := w.read("artifacts", "repro", "scenario.yaml") + "# mine\n"
	w.put("artifacts/repro/scenario.yaml", edited)
	w.Expect(w.runLine("repro ticket.txt")).To(ends(2, "scenario.yaml is in the way"))
	w.Expect(w.read("artifacts", "repro", "scenario.yaml")).To(Equal(edited))
	w.Expect(w.results()).To(HaveLen(1), "the last run's results are back")
}

func TestNoCommandChangesAForeignFile(t *testing.T) {
	ticket, err := os.ReadFile("testdata/faults/repro-overwrites/ticket.txt")
	w := newWorkplace(t, map[string]string{
		"web.yaml": deployment("web", ""), "ticket.txt": string(ticket),
		"s.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cases: [{name: c, deploy: [{manifest: web.yaml}], expect: {state: admitted}}]}",
		"m.yaml": "{apiVersion: gauntlet/v1, kind: Matrix, name: m, scenarios: [s.yaml]}",
	})
	w.Expect(err).NotTo(HaveOccurred())
	random := rand.New(rand.NewPCG(16, 1))
	pick := func(names ...string) string { return names[random.IntN(len(names))] }
	foreign := map[string]string{}
	for i := range 60 {
		name := filepath.Join(
			pick("", "cases", "cases/s", "cases/s/mine", "cases/check", "cases/mine/c/pods", "cases/fixed/mine", "clusters", "clusters/prod", "clusters/prod/1", "repro", "rerun"),
			pick("applied.yaml", "etcd.log", "fix-patch.yaml", "notes.md", ".hidden", "kubeconfig"))
		foreign[name] = fmt.Sprint("mine ", i)
		w.put("out/"+name, foreign[name])
	}
	expectUnchanged := func(line string) {
		now := testenv.ReadFiles(t, w.path("out"))
		for name, content := range foreign {
			w.Expect(now).To(HaveKeyWithValue(name, content), line)
		}
	}
	w.Expect(w.runLine("matrix m.yaml --artifacts shard")).To(HaveField("Status", 1))
	for _, line := range []string{
		"check web.yaml --fix", "run s.yaml", "matrix m.yaml --retry-failures", "qualify m.yaml", "report shard", "repro ticket.txt", "bisect s.yaml/c --kubernetes 1.30,1.34",
	} {
		line += " --artifacts out"
		before := testenv.ReadFiles(t, w.path("out"))
		w.Expect(w.runLine(line).Status).To(BeNumerically("<", 2), line)
		expectUnchanged(line)

		// Now the user makes one of the files that the command has just written their own.
		written := testenv.ReadFiles(t, w.path("out"))
		maps.DeleteFunc(written, func(name, content string) bool {
			return before[name] == content || name == artifacts.RecordFile || strings.Contains(name, "kube-") || strings.HasSuffix(name, "etcd.log") // these have two names
		})
		taken := pick(slices.Sorted(maps.Keys(written))...)
		foreign[taken] = "mine now"
		w.put("out/"+taken, foreign[taken])
		w.Expect(w.runLine(line)).To(ends(2, taken+" is in the way"), line)
		expectUnchanged(line)
		delete(foreign, taken)
		w.Expect(os.Remove(w.path("out", taken))).To(Succeed())
	}
}

func TestNoEarlierPassOutlivesAKillWhileTheInputIsRead(t *testing.T) {
	w := newWorkplace(t, map[string]string{"web.yaml": compliant("web")})
	w.Expect(w.runLine("check web.yaml")).To(HaveField("Status", 0))
	command := w.command("check", "-")
	input, err := command.StdinPipe()
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(command.Start()).To(Succeed())
	// That is more than a pipe holds, so the command is reading once it has been taken.
	w.Expect(input.Write([]byte(strings.Repeat("#\n", 1<<20)))).Error().NotTo(HaveOccurred())
	w.Expect(command.Process.Signal(syscall.SIGKILL)).To(Succeed())
	w.Expect(command.Wait()).NotTo(Succeed())
	for _, name := range artifacts.Reports() {
		w.Expect(w.path("artifacts", name)).NotTo(BeAnExistingFile())
	}
}

func TestACellDoesNotReplaceItsNight(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"web.yaml": deployment("web", ""),
		"s.yaml":   "{apiVersion: gauntlet/v1, kind: Scenario, name: s, deploy: [{manifest: web.yaml}], cases: [{name: a, expect: &e {state: admitted}}, {name: b, expect: *e}]}",
		"m.yaml":   "{apiVersion: gauntlet/v1, kind: Matrix, name: m, scenarios: [s.yaml]}",
	})
	w.Expect(w.runLine("matrix m.yaml --retries 0 --strict")).To(And(ends(1, "--retries=0"), ends(1, "--strict=true")))
	night := w.read("artifacts", "results.json")
	w.Expect(w.run("matrix", "m.yaml", "--cell", w.cells("m.yaml")[0])).To(ends(1, "Results are in artifacts/rerun/results.json"))
	w.Expect(w.read("artifacts", "results.json")).To(Equal(night))
}
