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

func TestARefusalBySCCsComesBackInItsDetails(t *testing.T) {
	for name, details := range map[string][]string{
		"scc-net-bind-service":       {`"NET_BIND_SERVICE": capability`, "82: must be in the ranges: [1000510000, 1000519999]", `provider "nonroot-v2"`},
		"scc-restricted-v3":          {"constraint: provider restricted-v3: .containers[0].runAsUser: Invalid value: 2000: must be in the ranges: [1000880000, 1000889999]"},
		"scc-seccomp-may-not-be-set": {"/catalog]: Forbidden: seccomp may not be set", "provider restricted-v2: .containers[0].runAsUser: Invalid value: 4000"},
	} {
		w := newWorkplace(t, nil)
		w.Expect(w.run("repro", testenv.Shared(t, "pastes", name, "input.txt"))).To(HaveField("Status", 0), name)
		for _, detail := range details {
			w.Expect(w.onlyResult().Violations[0].Message).To(ContainSubstring(detail))
		}
	}
}

func TestAReproductionThatDiffersInADetailShowsBothMessages(t *testing.T) {
	w := newWorkplace(t, nil)
	const own = `pods "a-" is forbidden: unable to validate against any security context constraint: provider site: .containers[0].runAsUser: Invalid value: 7: must be: 8`
	w.Expect(w.runWith(own, "repro", "-")).To(And(ends(1, "the report:  "+own), ends(1, "the cluster: Error creating")))
	w.Expect(w.read("artifacts", "reply.md")).To(ContainSubstring("**Not reproduced.**"))
}

func TestAPolicysDenialNeedsThePolicyAndTheReplyHasNoSecret(t *testing.T) {
	const ticket = `password: hunter2-secret
admission webhook "validate.kyverno.svc-fail" denied the request:

resource Deployment/app/web was blocked due to the following policies

require-ro-rootfs:
  autogen-validate-readOnlyRootFilesystem: 'validation error: Root filesystem must be read-only. Ask hunter2-secret.'
`
	files := map[string]string{}
	for name, text := range testenv.ReadFiles(t, testenv.Shared(t, "charts", "kyverno-policies")) {
		files["policies/"+name] = strings.ReplaceAll(text, ": Audit", ": Enforce")
	}
	w := newWorkplace(t, files)
	w.Expect(w.runWith(ticket, "repro", "-")).To(ends(3, "kubectl get kyverno --all-namespaces --field-selector metadata.name=require-ro-rootfs"))
	w.Expect(w.runWith(ticket, "repro", "-", "--policy", "policies", "--fix")).To(ends(0, "make the root file system read-only"))
	w.Expect(w.read("artifacts", "reply.md")).To(And(
		ContainSubstring("**Cause.** The object breaks Kyverno's rule"), ContainSubstring("**Reproduced** on Kubernetes"),
		ContainSubstring("What that gives away"), ContainSubstring("    gauntlet run artifacts/repro/scenario.yaml/as-reported")))
	w.expectNoFileHas("artifacts", "hunter2")
}

func TestYourOwnChartTakesThePlaceOfTheMadeUpWorkload(t *testing.T) {
	const ticket = `violates PodSecurity "restricted:latest": seccompProfile (pod or container "web" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")`
	w := newWorkplace(t, nil)
	chart := testenv.Root("examples", "chart")
	w.Expect(w.runWith(ticket, "repro", "-", "--workload", chart, "--fix")).To(ends(0, `pod.security.seccompProfile.type: "RuntimeDefault"`))
	w.Expect(w.read("artifacts", "reply.md")).To(ContainSubstring("Set the chart's value `pod.security.seccompProfile.type`"))
	w.Expect(w.runWith(ticket, "repro", "-", "--workload", chart, "--set", "pod.security.seccompProfile.type=RuntimeDefault")).
		To(ends(1, "does not give the report's psa/seccompProfile_restricted"))
}
