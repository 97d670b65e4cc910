//go:build nodes

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const (
	onGuest    = "kubeadm-selinux-certs/as-reported"
	etcdConfig = "/var/lib/rancher/rke2/server/db/etcd/config"
	qemu       = "qemu-system-x86_64"
)

func (w workplace) resultsByID() map[string]result.Result {
	results, err := w.results()
	w.Expect(err).NotTo(HaveOccurred())
	byID := map[string]result.Result{}
	for _, outcome := range results {
		byID[outcome.ID] = outcome
	}
	return byID
}

func TestGuestReproducesBothReportsOnOneNode(t *testing.T) {
	testenv.Guest(t)
	w := newWorkplace(t, nil)
	run := w.run("run", "--stable-for=12s", onGuest, "rke2-etcd-denied/as-reported", "rke2-etcd-denied/relabelled", testenv.Root("internal", "cli", "testdata", "guest"))
	t.Log(run.Stdout)
	w.Expect(run.Stdout).To(HaveSuffix("4 passed, 1 failed; 4 exempt workloads\n"))
	w.Expect(filepath.Glob(w.path("artifacts", "clusters", "*", "*", "console.log"))).To(HaveLen(1), "a case was not undone")

	results := w.resultsByID()
	w.Expect(results).To(HaveEach(And(HaveField("Provider", "vm"), HaveField("Modelled", ContainElement("selinux-policy")))))
	w.Expect(results["guest/denied-but-ready"]).To(And(HaveField("Verdict", result.Fail), HaveField("State", result.Ready),
		HaveField("Unexpected", HaveExactElements(And(HaveField("Rule", "container_t:cert_t:file:append"), HaveField("Containers", []string{"reader"}))))))

	denied, silent := results[onGuest].Violations[0], results["rke2-etcd-denied/as-reported"].Violations[0]
	w.Expect(denied.Message).To(HavePrefix("type=AVC msg=audit("))
	w.Expect(w.read("artifacts", "cases", onGuest, "audit.log")).To(ContainSubstring(denied.Message))
	w.Expect(silent.Message).To(And(MatchRegexp(`type=SYSCALL .* exit=-13 .* uid=976 .*:rke2_service_db_t:`), MatchRegexp(`type=PATH .*nametype=UNKNOWN`)))
	w.Expect(silent.Diagnosis).To(And(HaveField("Path", etcdConfig), HaveField("Denials", ConsistOf(HaveField("Rule", "rke2_service_db_t:container_file_t:dir:search")))))
}

func TestNightlyEveryCaseOfBothReportsOnOneGuest(t *testing.T) {
	testenv.Guest(t)
	w := newWorkplace(t, nil)
	w.Expect(w.run("run", "kubeadm-selinux-certs", "rke2-etcd-denied")).To(ends(0, "9 passed, 0 failed; "))
	w.Expect(filepath.Glob(w.path("artifacts", "clusters", "*", "*", "console.log"))).To(HaveLen(1), "a case was not undone")
	w.Expect(w.resultsByID()["rke2-etcd-denied/umask-077"].Violations[0].Diagnosis).To(And(
		HaveField("Cause", violation.FileModes), HaveField("Path", etcdConfig), HaveField("Denials", BeEmpty())))
}

func TestGuestThatDoesNotBootIsAnErrorWithItsConsole(t *testing.T) {
	image := testenv.Guest(t)
	w := newWorkplace(t, map[string]string{"own/disk": string(make([]byte, 1<<20))})
	for _, part := range []string{"kernel", "version", "policy", "tools", "about.json"} {
		w.Expect(w.run("run", onGuest, "--guest", "own")).To(And(HaveField("Status", 2), HaveField("Stderr", ContainSubstring("own is not a guest image"))))
		w.Expect(os.Symlink(filepath.Join(image, part), w.path("own", part))).To(Succeed())
	}
	w.Expect(w.run("run", onGuest, "--guest", "own")).To(And(
		HaveField("Status", 3), HaveField("Stdout", MatchRegexp(`(?s)ERROR .*did not boot.*Kernel panic.*Unable to mount root`))))
	w.Expect(w.read("artifacts", w.resultsByID()[onGuest].Artifacts, "1", "console.log")).To(ContainSubstring("Kernel panic"))
}

func TestGuestThatHangsIsAnErrorWithItsConsole(t *testing.T) {
	testenv.Guest(t)
	w := newWorkplace(t, nil)
	command := w.start("run", onGuest)
	w.Eventually(filepath.Glob, patience).WithArguments(w.path("artifacts", "clusters", "*", "1", "containerd.log")).ShouldNot(BeEmpty())
	w.Expect(syscall.Kill(w.awaitProcess(qemu), syscall.SIGSTOP)).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("exit status 3"))
	w.Expect(w.results()).To(HaveExactElements(And(HaveField("Verdict", result.Error), HaveField("Reason", MatchRegexp(`(?s)the guest hangs.*the guest is up`)))))
	w.expectNothingLeft()
}

func TestGuestDoesNotOutliveAKilledWorker(t *testing.T) {
	testenv.Guest(t)
	w := newWorkplace(t, nil)
	command := w.start("run", onGuest)
	w.awaitProcess(qemu)
	w.Expect(syscall.Kill(w.awaitProcess(execute.WorkerCommand), syscall.SIGKILL)).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("exit status 3"))
	w.Eventually(testenv.ProcessesIn).WithArguments(w.dir).Should(BeEmpty())
	w.expectNothingLeft()
}

func TestNightlyEveryTypeOfPodIsHeldToTheListsAndAUsersRuleAddsToThem(t *testing.T) {
	testenv.Guest(t)
	files := map[string]string{"certs.cil": "(allow container_t cert_t (file (getattr open read)))"}
	var cases strings.Builder
	for _, podType := range []string{"container_t", "container_kvm_t", "container_init_t", "container_engine_t"} {
		files[podType+".yaml"] = fmt.Sprintf(certificateReader, podType)
		fmt.Fprintf(&cases, "  - {name: %s, deploy: [{manifest: %s.yaml}], expect: {violations: [{source: selinux, rule: '%[2]s:cert_t:file:read'}]}}\n",
			strings.ReplaceAll(podType, "_", "-"), podType)
	}
	files["s.yaml"] = `
apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {profile: [selinux, privileged], node: {files: {/etc/pki/own/ca.crt: {content: text}}}}
cases:
  - {name: module, cluster: {node: {selinux: {modules: [certs.cil]}}}, deploy: [{manifest: container_t.yaml}], expect: {state: ready}}
  - {name: boolean, cluster: {node: {selinux: {booleans: {container_read_certs: true}}}}, deploy: [{manifest: container_t.yaml}], expect: {state: ready}}
` + cases.String()
	w := newWorkplace(t, files)
	w.Expect(w.run("run", "s.yaml", "--stable-for=4s")).To(ends(0, "6 passed"))
}

const certificateReader = `
apiVersion: v1
kind: Pod
metadata: {name: reader, namespace: app}
spec:
  terminationGracePeriodSeconds: 0
  securityContext: {seLinuxOptions: {type: %s}}
  containers:
    - name: reader
      image: gauntlet.invalid/toolbox:root
      command: [sh, -ec, "cat /pki/ca.crt; exec sleep infinity"]
      volumeMounts: [{name: pki, mountPath: /pki}]
  volumes: [{name: pki, hostPath: {path: /etc/pki/own}}]
`
