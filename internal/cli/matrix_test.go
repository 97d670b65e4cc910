package cli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func (w workplace) cells(arguments ...string) (ids []string) {
	var listing cellListing
	listed := w.run(append([]string{"matrix", "--dry-run", "-o", "json"}, arguments...)...)
	w.Expect(json.Unmarshal([]byte(listed.Stdout), &listing)).To(Succeed(), listed.Stderr)
	for _, cell := range listing.Cells {
		ids = append(ids, cell.ID)
	}
	return ids
}

func TestTheShippedMatricesAreSoundAndSplitWhole(t *testing.T) {
	w := newWorkplace(t, nil)
	all := w.cells("nightly")
	w.Expect(len(all)).To(BeNumerically(">=", 100))
	w.Expect(all).To(ContainElement("fleet-agent-seccomp/admission@1.30,rke2-cis,fleet-agent=0.10.2"))
	w.Expect(slices.Concat(w.cells("nightly", "--shard=1/3"), w.cells("nightly", "--shard=2/3"), w.cells("nightly", "--shards=3", "--shard-index=2"))).To(ConsistOf(all))
	w.Expect(w.cells(testenv.Root("scenarios", "matrices", "release.yaml"))).NotTo(BeEmpty())
	var emitted actionsMatrix
	w.Expect(json.Unmarshal([]byte(w.run("matrix", "nightly", "--emit=github-actions", "--shards=2").Stdout), &emitted)).To(Succeed())
	w.Expect(emitted.Include).To(HaveExactElements(HaveField("Shard", "1/2"), HaveField("Shard", "2/2")))
	for _, flag := range []string{"--shard=0/3", "--shard=4/3", "--shard=3", "--shard=1/999", "--shards=3", "--emit=job", "--cell=absent"} {
		w.Expect(w.run("matrix", "nightly", "--dry-run", flag)).To(HaveField("Status", 2), flag)
	}
}

const smallMatrix = `apiVersion: gauntlet/v1
kind: Matrix
name: small
scenarios: [probe-host/as-reported, mine/s.yaml]
kubernetes: ["1.25", "1.30", "1.34"]
profiles: [baseline]
`

func smallFiles() map[string]string {
	return map[string]string{
		"m.yaml":        smallMatrix,
		"mine/s.yaml":   "{apiVersion: gauntlet/v1, kind: Scenario, name: mine, deploy: [{manifest: pod.yaml}], cases: [{name: c, expect: {state: admitted}}]}",
		"mine/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: c}]}}",
	}
}

func (w workplace) write(name, content string) {
	w.Expect(os.WriteFile(w.path(name), []byte(content), 0o644)).To(Succeed())
}

func ends(status int, output string) OmegaMatcher {
	return And(WithTransform(func(f finished) string { return f.Stdout + f.Stderr }, ContainSubstring(output)), HaveField("Status", status))
}

func TestThreeShardsAreMergedQualifiedAndComparedWithTheNextNight(t *testing.T) {
	w := newWorkplace(t, smallFiles())
	for _, shard := range []string{"1", "2", "3"} {
		w.Expect(w.run("matrix", "m.yaml", "--shard", shard+"/3", "--artifacts", "shards/"+shard)).To(ends(0, "2 passed, 0 failed"))
	}
	w.Expect(w.run("report", "shards/1", "shards/3")).To(ends(2, "shard 2/3 of small is missing"))
	w.Expect(w.run("report", "shards", "--artifacts", "shards/1")).To(ends(2, "would replace the shard"))
	w.Expect(w.run("report", "shards")).To(ends(0, "6 passed, 0 failed"))
	w.Expect(w.read("artifacts", "report.html")).To(ContainSubstring("probe-host/as-reported@1.34,baseline"))
	w.Expect(w.read("artifacts", "cases", "probe-host", "as-reported@1.34,baseline", "events.log")).To(ContainSubstring("probe or lifecycle host"))
	w.Expect(w.run("qualify", "m.yaml", "--results", "artifacts")).To(ends(0, "Qualified, on 6 cells"))
	w.Expect(w.read("artifacts", artifacts.QualificationFile)).To(ContainSubstring(fmt.Sprintf("%x", sha256.Sum256([]byte(smallMatrix)))))

	w.write("mine/pod.yaml", strings.Replace(w.read("mine", "pod.yaml"), "spec: {", "spec: {hostPID: true, ", 1))
	w.Expect(w.run("qualify", "m.yaml", "--results", "artifacts")).To(ends(3, "mine/c@1.30,baseline: what it deploys has changed"))
	w.Expect(w.run("matrix", "m.yaml", "--cell=mine/c@1.30,baseline", "--artifacts", "next")).To(ends(1, "gauntlet matrix m.yaml --cell=mine/c@1.30,baseline --artifacts=next\n"))
	w.Expect(w.run("diff", "artifacts", "next/results.json")).To(And(
		ends(1, "Newly failing (1)\n  mine/c@1.30,baseline: fail, was pass"), ends(1, "Vanished (5)"), ends(1, "+ psa/hostNamespaces on default/Pod/p")))
	w.Expect(w.run("diff", "artifacts", "artifacts")).To(ends(0, "Nothing has changed"))
}

// The API server is the real one, behind a script that fails its first start.
func TestAnErrorIsRetriedAndAKilledRunGoesOn(t *testing.T) {
	files := smallFiles()
	files["m.yaml"] = strings.Replace(smallMatrix, `"1.25", `, "", 1)
	w := newWorkplace(t, files)
	programs, err := testenv.Assets(t).Kubernetes(t.Context(), release.V(1, 30, 3), []string{"kube-apiserver", "kube-controller-manager"}, nil)
	w.Expect(err).NotTo(HaveOccurred())
	w.Expect(os.Mkdir(w.path("bin"), 0o755)).To(Succeed())
	w.Expect(os.Symlink(filepath.Join(programs, "kube-controller-manager"), w.path("bin", "kube-controller-manager"))).To(Succeed())
	script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --version ] || [ -e %[1]q ] || { touch %[1]q; exit 1; }\nexec %q \"$@\"\n", w.path("tried"), filepath.Join(programs, "kube-apiserver"))
	w.Expect(os.WriteFile(w.path("bin", "kube-apiserver"), []byte(script), 0o755)).To(Succeed())
	w.Expect(w.run("matrix", "m.yaml", "--binaries=bin", "--cell=mine/c@1.30,baseline")).To(ends(0, "it passed at attempt 2"))
	w.Expect(w.run("report", "artifacts")).To(ends(3, "only 1 of the 4 cells"))
	w.Expect(w.results()).To(HaveExactElements(And(HaveField("Flaky", true), HaveField("Earlier", HaveExactElements(HaveField("Verdict", result.Error))))))

	passed := HaveField("Verdict", result.Pass)
	killed := w.start("matrix", "m.yaml", "--parallel=1")
	w.Eventually(w.results, patience, "20ms").Should(HaveExactElements(passed, Not(passed), passed, Not(passed)))
	w.Expect(killed.Process.Kill()).To(Succeed())
	w.Expect(killed.Wait()).NotTo(Succeed())
	w.Eventually(testenv.ProcessesIn, patience).WithArguments(w.dir).Should(BeEmpty())
	w.Expect(w.run("matrix", "m.yaml", "--resume", "--run=other")).To(ends(2, `it is from the run "", not "other"`))
	w.Expect(w.run("matrix", "m.yaml", "--resume")).To(And(ends(0, "4 passed"), HaveField("Stdout", Not(ContainSubstring("@1.30")))))
	w.Expect(w.results()).To(HaveEach(And(HaveField("Flaky", false), HaveField("Attempts", 1))))
}

func TestOnlyTheFailedCellsRunAgainAndKeepTheirPast(t *testing.T) {
	files := smallFiles()
	files["m.yaml"] = strings.NewReplacer(`"1.25", "1.30", `, "", "[baseline]", "[restricted]", "probe-host/as-reported", "fleet-agent-seccomp/admission").Replace(smallMatrix)
	w := newWorkplace(t, files)
	w.Expect(w.run("qualify", "m.yaml")).To(And(ends(1, "NOT QUALIFIED"), HaveField("Stderr", Not(ContainSubstring("again")))))
	w.Expect(w.run("matrix", "m.yaml", "--failed")).To(And(ends(1, "1 passed, 1 failed"), HaveField("Stdout", Not(ContainSubstring("PASS")))))
	w.Expect(w.results()).To(ContainElement(And(HaveField("Attempts", 2), HaveField("Earlier", HaveExactElements(HaveField("Artifacts", "cases/mine/c@1.34,restricted~1"))))))
	w.Expect(w.path("artifacts", artifacts.QualificationFile)).NotTo(BeAnExistingFile())
	w.Expect(w.finish(withEnv(w.command("matrix", "m.yaml", "--failed", "--provider=vm"), "PATH="+w.dir))).To(ends(1, "it could not be tried again"))
}

func TestBisectFindsFleetsThreeContainersAndTheCheckOfAProbesHost(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.run("bisect", "fleet-agent-seccomp/as-reported", "--component=fleet-agent=0.8.0..0.12.0")).To(And(
		ends(0, "first changes at fleet-agent 0.10.0. At 0.9.0"), ends(0, "+ psa/seccompProfile_restricted on cattle-fleet-system/StatefulSet/fleet-agent")))
	w.Expect(w.run("bisect", "probe-host/as-reported", "--kubernetes=1.25,1.30,1.34")).To(ends(0, "first changes at Kubernetes 1.34. At 1.30"))
	w.Expect(w.run("bisect", "probe-host/as-reported", "--kubernetes=1.30,1.31.99,1.34", "--strict")).To(And(
		ends(3, "first changes at Kubernetes 1.34"), ends(3, "not be tested at 1.31.99")))
	w.Expect(w.run("bisect", "probe-host", "--kubernetes=1.30..1.34")).To(ends(2, "name one"))
	w.Expect(w.run("bisect", "probe-host/as-reported")).To(ends(2, "exactly one range"))
}
