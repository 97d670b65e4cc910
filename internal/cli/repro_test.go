package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

var codeBlockPattern = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")

func TestTheWalkThrough(t *testing.T) {
	page, err := os.ReadFile(testenv.Root("docs", "guides", "reproduce-a-bug-report.md"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	blocks := codeBlockPattern.FindAllStringSubmatch(string(page), -1)
	w := newWorkplace(t, map[string]string{"ticket.txt": blocks[0][2]})
	git := func(arguments ...string) finished {
		command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, arguments...)...)
		command.Dir = w.dir
		return w.finish(command)
	}
	w.Expect(git("init")).To(HaveField("Status", 0))
	var last finished
	for _, block := range blocks[1:] {
		for line := range strings.Lines(block[2]) {
			switch words := strings.Fields(line); {
			case words[0] != "$":
				w.Expect(last.Stdout).To(ContainSubstring(line))
			case words[1] == "git":
				last = git(words[2:]...)
			default:
				last = w.run(words[2:]...)
			}
			w.Expect(last.Status).To(BeZero(), last.Stdout+last.Stderr)
		}
	}
	w.Expect(git("ls-tree", "-r", "--name-only", "HEAD").Stdout).To(Equal(
		"scenarios/exporter-refused/exporter.deployment.yaml\nscenarios/exporter-refused/scenario.yaml\n"))
}

const (
	privilegedPod = `pods "a" is forbidden: violates PodSecurity "baseline:latest": privileged (container "a" must not set securityContext.privileged=true)`
	wrongProfile  = `level=fatal msg="invalid value provided for --profile flag"`
)

func TestTriagePrintsOneDocumentAndAlwaysSucceeds(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.runWith("All is well.", "triage", "-", "-o", "json")).To(And(HaveField("Status", 0), HaveField("Stdout", MatchJSON(`{"violations": []}`))))
	w.Expect(w.runWith("\n"+wrongProfile, "triage", "-", "-o", "json")).To(And(HaveField("Status", 0), HaveField("Stdout", And(
		ContainSubstring(`"line": 2`), ContainSubstring(`"scenario": "rke2-cis-profile-name/as-reported"`)))))
	w.Expect(w.runWith(privilegedPod[:90]+"...", "triage", "-")).To(ends(0, "The message is cut"))
	w.Expect(w.run("triage", "absent.txt")).To(ends(2, "cannot read absent.txt"))
	w.Expect(w.run("triage", ".")).To(ends(2, "is a directory"))
}

func TestReproSucceedsOnlyWithTheWholeReport(t *testing.T) {
	w := newWorkplace(t, map[string]string{"mine/scenario.yaml": "mine"})
	w.Expect(w.runWith("All is well.", "repro", "-")).To(ends(3, "no violation to reproduce"))
	w.Expect(w.runWith(privilegedPod, "repro", "-", "--out", "mine")).To(ends(2, "would be replaced"))
	w.Expect(w.read("mine", "scenario.yaml")).To(Equal("mine"))
	w.Expect(w.runWith(privilegedPod, "repro", "-", "--profile", "restricted")).To(ends(1, "unexpected"))
	w.Expect(w.runWith(privilegedPod+", hostP...\nexec /bin/a: operation not permitted", "repro", "-")).To(ends(3, "nearest built-in scenario is dropped-capability/as-reported"))
	w.Expect(w.results()).To(HaveExactElements(And(HaveField("Verdict", result.Pass), notChecked("app/Pod/a")), HaveField("Verdict", result.Skip)))
	w.Expect(w.run("lint", filepath.Join("artifacts", "repro"))).To(HaveField("Status", 0))
}

func TestRecordGoesThroughEveryStep(t *testing.T) {
	w := newWorkplace(t, map[string]string{"web.yaml": compliant("web"), "s.yaml": `apiVersion: gauntlet/v1
kind: Scenario
name: s
deploy: [{manifest: web.yaml, namespace: app}]
cases:
  - name: a
    expect:
      violations: [{source: psa, rule: sysctls}] # A guess.
    steps:
      - patch: {object: app/Deployment/web, with: {spec: {template: {spec: {hostPID: true}}}}}
        # Another.
        expect: {state: admitted}
`})
	w.Expect(w.run("run", "s.yaml", "--record")).To(ends(0, "1 passed, 0 failed"))
	w.Expect(w.read("s.yaml")).To(And(ContainSubstring("# A guess."), ContainSubstring("      state: admitted\n    steps:"), HaveSuffix(`        # Another.
        expect:
          violations:
            - {source: psa, rule: hostNamespaces, workload: app/Deployment/web}
`)))
	w.Expect(w.run("run", "s.yaml", "--record", "--profile", "baseline")).To(ends(2, "which has another profile"))
	w.Expect(w.run("run", "probe-host", "--record")).To(ends(2, "is built in"))
}
