package cli

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

const (
	reported = "fleet-agent-seccomp/as-reported"
	header   = "apiVersion: gauntlet/v1\nkind: Scenario\nname: mine\ncluster: {kubernetes: 1.30}\ndeploy: [{component: rancher-agent}]\ncases:\n"
	three    = "{source: psa, rule: allowPrivilegeEscalation}, {source: psa, rule: capabilities_restricted}, {source: psa, rule: runAsNonRoot}"
	four     = three + ", {source: psa, rule: seccompProfile_restricted}"
)

func TestARunPrintsOneDocumentAndLeavesItsEvidence(t *testing.T) {
	w := newWorkplace(t, nil)
	run := w.run("run", reported, "-o", "json")
	w.Expect(run).To(HaveField("Status", 0))
	w.Expect(run.Stdout).To(Equal(w.read("artifacts", "results.json")))
	w.Expect(run.Stderr).To(And(ContainSubstring("PASS  "+reported), Not(ContainSubstring("\x1b"))))
	w.Expect(w.results()).To(HaveExactElements(And(
		HaveField("Verdict", result.Pass), HaveField("State", result.Blocked), HaveField("Provider", "local"),
		HaveField("Kubernetes", "1.30.3"), HaveField("Modelled", []string{"rke2"}),
	)))
	w.Expect(w.read("artifacts", "junit.xml")).To(ContainSubstring(`<testcase name="` + reported + `"`))
	for file, text := range map[string]string{
		"applied.yaml": "kind: StatefulSet", "events.log": "FailedCreate", "kube-apiserver.log": "v1.30.3",
		"kube-controller-manager.log": "statefulset", "etcd.log": "ready to serve",
	} {
		w.Expect(w.read("artifacts", "cases", reported, file)).To(ContainSubstring(text), file)
	}
}

func TestAWrongExpectationFailsWithTheDifferenceAndARerunThatWorks(t *testing.T) {
	w := newWorkplace(t, map[string]string{"it's mine.yaml": header +
		"  - {name: exact, expect: {violations: [" + four + "]}}\n" +
		"  - {name: dropped, expect: {violations: [" + three + "]}}\n" +
		"  - {name: added, expect: {violations: [" + four + ", {source: psa, rule: privileged}]}}\n" +
		"  - {name: unprovable, expect: {violations: [{source: selinux, rule: silent-denial}]}}\n"})
	run := w.run("run", "it's mine.yaml", "--profile", "rke2-cis", "--provider", "local", "--strict")
	w.Expect(run).To(HaveField("Status", 1))
	w.Expect(run.Stdout).To(And(
		MatchRegexp(`FAIL  mine/dropped .*\n.*\n +unexpected: psa/seccompProfile_restricted on cattle-system/Deployment/cattle-cluster-agent \[cluster-register\]`),
		MatchRegexp(`FAIL  mine/added .*\n.*\n +missing: +psa/privileged\n`),
		MatchRegexp(`message: +pods "cattle-cluster-agent-.*" is forbidden`),
		HaveSuffix("1 passed, 2 failed, 1 skipped\n"),
	))

	rerun := w.command()
	rerun.Env = append(rerun.Env, "PATH="+filepath.Dir(rerun.Path)+":"+os.Getenv("PATH"))
	shell := exec.Command("sh", "-c", regexp.MustCompile(`rerun: +(.*/added.*)`).FindStringSubmatch(run.Stdout)[1])
	shell.Dir = rerun.Dir
	shell.Env = rerun.Env
	w.Expect(w.finish(shell)).To(HaveField("Status", 1))
	w.Expect(w.results()).To(HaveExactElements(And(HaveField("ID", "mine/added"), HaveField("Profiles", []string{"rke2-cis"}))))
}

func TestASkipIsNeverEnough(t *testing.T) {
	w := newWorkplace(t, map[string]string{"s.yaml": header +
		"  - {name: exact, expect: {violations: [" + four + "]}}\n  - {name: ready, expect: {state: ready}}\n"})
	w.Expect(w.run("run", "s.yaml/ready", "--provider", "local")).To(And(HaveField("Status", 3), HaveField("Stdout", ContainSubstring("a node that runs pods"))))
	w.Expect(w.run("run", "s.yaml", "--provider", "local")).To(ends(3, "--allow-skips"))
	w.Expect(w.run("run", "s.yaml", "--provider", "local", "--allow-skips")).To(HaveField("Status", 0))
	w.Expect(w.run("run", "s.yaml", "--provider", "local", "--allow-skips", "--strict")).To(HaveField("Status", 3))

	unavailable := w.command("run", "s.yaml/exact", "--offline", "--cache", t.TempDir(), "--mirror=", "--binaries=")
	w.Expect(w.finish(withEnv(unavailable, "PATH="))).To(And(HaveField("Status", 3), HaveField("Stdout", MatchRegexp(`SKIP .*\n.*--mirror`))))
}

func TestBadInputExitsBeforeAnythingIsStartedOrLost(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"typo.yaml": header + "  - {name: a, expekt: {state: admitted}}\n", "artifacts/results.json": "earlier",
	})
	for want, arguments := range map[string][]string{
		`typo.yaml:7: unknown key "expekt"; did you mean "expect"?`: {"run", reported, "typo.yaml"},
		`typo.yaml:7: unknown key`:                                  {"lint", "typo.yaml"},
		`did you mean "fleet-agent-seccomp"?`:                       {"run", "fleet-agent"},
		`--profile: unknown profile "strict"`:                       {"run", "--profile", "strict"},
		"baseline and restricted conflict":                          {"run", "--profile", "baseline,restricted"},
		"--kubernetes: ":                                            {"run", "--kubernetes", "1.3"},
		"--provider: ":                                              {"run", "--provider", "cloud"},
		"--namespace: ":                                             {"run", "-n", "A"},
		"absent is not a folder":                                    {"run", "--mirror", "absent"},
		"use text or json":                                          {"run", "-o", "xml"},
		"--kubernetes is empty":                                     {"run", "--kubernetes="},
		"--profile is empty":                                        {"run", "--profile="},
		`unknown command "csh"`:                                     {"completion", "csh"},
		"unknown command":                                           {"rum"},
		"gauntlet lint PATH":                                        {"lint"},
	} {
		w.Expect(w.run(arguments...)).To(And(HaveField("Status", 2), HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(want))))
	}
	w.Expect(os.ReadDir(w.path("artifacts"))).To(HaveLen(1))
	w.Expect(w.read("artifacts", "results.json")).To(Equal("earlier"))
}

func TestATerminalGetsLiveProgressAndColorUnlessToldOtherwise(t *testing.T) {
	for noColor, colored := range map[string]bool{"": true, "1": false} {
		w := newWorkplace(t, nil)
		command := w.command("run", reported)
		command.Env = append(command.Env, "TERM=xterm", "NO_COLOR="+noColor)
		terminal, err := pty.StartWithSize(command, &pty.Winsize{Rows: 24, Cols: 120})
		w.Expect(err).NotTo(HaveOccurred())
		screen, _ := io.ReadAll(terminal) // the end of a terminal's output is an error
		w.Expect(command.Wait()).To(Succeed())
		w.Expect(terminal.Close()).To(Succeed())
		w.Expect(strings.Count(string(screen), "starting the control plane")).To(BeNumerically(">", 1), "the line is redrawn")
		w.Expect(string(screen)).To(ContainSubstring(reported))
		w.Expect(regexp.MustCompile(`\x1b\[[\d;]*m`).Match(screen)).To(Equal(colored))
	}
}

func TestTheCommandsThatStartNoCluster(t *testing.T) {
	w := newWorkplace(t, map[string]string{"s.yaml": header + "  - {name: a, expect: {state: admitted}}\n"})
	for want, arguments := range map[string][]string{
		"rancher-agent-restricted/as-reported": {"list"},
		`"name": "as-reported"`:                {"list", "-o", "json"},
		"ok mine/a":                            {"lint", "."},
		`"title": "gauntlet scenario"`:         {"schema"},
		"provider local":                       {"doctor"},
		`"version"`:                            {"version", "-o", "json"},
		"complete -o default":                  {"completion", "bash"},
		reported:                               {"__complete", "run", "fleet-agent-seccomp/a"},
		"rancher-restricted":                   {"__complete", "run", "--profile", ""},
	} {
		w.Expect(w.run(arguments...)).To(And(HaveField("Status", 0), HaveField("Stdout", ContainSubstring(want))))
	}
	w.Expect(w.run("doctor", "--cache", w.path("s.yaml"))).To(And(HaveField("Status", 3), HaveField("Stdout", MatchRegexp("failed +cache"))))
	w.Expect(w.run("doctor", "--offline", "--kubernetes", "1.36.99").Stdout).To(MatchRegexp(`(warning|missing|failed) +kubernetes +1.36.99 is not on this machine`))
}
