package cli

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func exampleChart(t *testing.T) map[string]string {
	files := map[string]string{}
	for name, text := range testenv.ReadFiles(t, testenv.Root("examples", "chart")) {
		files["examples/chart/"+name] = text
	}
	return files
}

func (w workplace) valuesOf(name string) string {
	return w.read("artifacts", "cases", "check", name, "fix-values.yaml")
}

func TestTheReadmesChartGoesFromRefusedToValues(t *testing.T) {
	w := newWorkplace(t, exampleChart(t))
	ended := w.runLine("check examples/chart --fix")
	for line := range strings.Lines(blocksOf(t, "../README.md", "text")[0]) {
		if line != "...\n" {
			w.Expect(ended).To(ends(1, line))
		}
	}
	values := w.valuesOf("chart")
	w.Expect(w.runLine("check examples/chart -f artifacts/cases/check/chart/fix-values.yaml")).To(ends(0, "1 passed"))
	w.Expect(w.valuesOf("chart")).To(Equal(values))
}

func TestRealChartsGetTheFewestValuesForOpenShift(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.run("check", testenv.Shared(t, "charts", "grafana"), testenv.Shared(t, "charts", "traefik"), "--profile=openshift-4", "-n", "app", "--fix")).To(
		ends(1, "templates/_pod.tpl:14: app/Deployment/grafana, pod (for container grafana): it is 472; set by the value securityContext.runAsUser"))
	w.Expect(w.valuesOf("grafana")).To(MatchYAML("securityContext: {fsGroup: null, runAsUser: null}"))
	w.Expect(w.valuesOf("traefik")).To(MatchYAML("podSecurityContext: {runAsUser: null}"))
}

func TestValuesForAPolicyArePrunedAndTheOtherWorkloadsAreNamed(t *testing.T) {
	files := exampleChart(t)
	files["examples/chart/templates/agent.yaml"] = strings.Replace(compliant("agent"), "<<: {", "<<: {hostPID: true, ", 1)
	files["examples/chart/templates/fixed.yaml"] = deployment("fixed", "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}")
	files["policy.yaml"] = strings.NewReplacer("{app: all}", "{app: web}", `"false"`, `"object.spec.containers[0].securityContext.?readOnlyRootFilesystem.orValue(false) == true"`).
		Replace(strings.Join(strings.Split(policiesByLabel, "---\n")[4:6], "---\n"))
	w := newWorkplace(t, files)

	// Under baseline, only the policy refuses web. All that is tried for it but one value must go again.
	w.Expect(w.runLine("check examples/chart --policy policy.yaml --profile baseline --fix --set web.security.allowPrivilegeEscalation=null,pod.security.runAsNonRoot=null")).To(
		ends(1, "no value:   default/Deployment/agent: no change to its security context ends psa/hostNamespaces"))
	w.Expect(w.valuesOf("chart")).To(MatchYAML("web: {security: {readOnlyRootFilesystem: true}}"))

	w.Expect(w.runLine("check examples/chart --policy policy.yaml --fix")).To(
		ends(1, "default/Deployment/fixed: examples/chart/templates/fixed.yaml:12: no value makes securityContext.allowPrivilegeEscalation of the container app false"))
	w.Expect(w.valuesOf("chart")).To(MatchYAML("{web: {security: {readOnlyRootFilesystem: true}}, pod: {security: {seccompProfile: {type: RuntimeDefault}}}}"))
	w.Expect(w.onlyResult().Fix.Values.Fixed).To(ConsistOf("default/Deployment/web"))
}

func TestAChartIsInstalledAfterTheOneThatItNeeds(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.run("check", testenv.Shared(t, "charts", "rancher-backup"), "--with", testenv.Shared(t, "charts", "rancher-backup-crd"), "-n", "app", "--rke2", "v1.34.3+rke2r1")).
		To(ends(1, "(local 1.34.3 rke2-cis"))
	w.Expect(w.onlyResult()).To(And(
		violates("psa/seccompProfile_restricted", "app/Deployment/rancher-backup"), violates("psa/seccompProfile_restricted", "app/Job/rancher-backup-patch-sa"), hasGaps()))
}

func TestEachFileOfValuesIsACaseWithAllOfHelmsFlags(t *testing.T) {
	files := exampleChart(t)
	files["examples/chart/ci/hard-values.yaml"] = "pod: {security: {seccompProfile: {type: RuntimeDefault}}}"
	files["examples/chart/ci/plain-values.yaml"] = "# The defaults.\n"
	files["examples/chart/templates/asserts.yaml"] = `{{ if not (and (.Capabilities.APIVersions.Has "a.example/v1") (eq .Values.s "7") (eq .Values.j.k "planted-json") (eq .Values.f "text")) }}{{ fail "wrong" }}{{ end }}`
	files["text"] = "text"
	w := newWorkplace(t, files)
	const flags = ` -a a.example/v1 --set-string s=7 --set-json j={"k":"planted-json"} --set-file f=text`

	ended := w.runLine("check examples/chart --each-values ci/*-values.yaml" + flags)
	w.Expect(w.results()).To(HaveExactElements(
		resultOf("check/chart-hard-values", HaveField("Verdict", result.Pass)),
		resultOf("check/chart-plain-values", HaveField("Verdict", result.Fail), HaveField("Rerun", ContainElement("--each-values=examples/chart/ci/plain-values.yaml"))),
	))
	w.expectNoPlantedValue(ended)
	w.Expect(w.runLine("check examples/chart --each-values ci/*.yml" + flags)).To(ends(2, "matches no file"))
}

func TestWatchJudgesEachChangeOnTheSameCluster(t *testing.T) {
	w := newWorkplace(t, exampleChart(t))
	command := w.startUntil("0 passed, 1 failed", "check", "examples/chart", "--watch", "-n", "app")
	t.Cleanup(func() { _ = command.Process.Kill() })
	output, _ := command.Stdout.(*gbytes.Buffer)
	server := w.awaitProcess("kube-apiserver")
	values := w.read("examples/chart/values.yaml")

	for _, change := range [][2]string{
		{"pod: [", "cannot load values.yaml"},
		{strings.Replace(values, "runAsNonRoot: true", "{runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}", 1), "1 passed, 0 failed"},
		{values, "0 passed, 1 failed"},
	} {
		w.Eventually(output, patience).Should(gbytes.Say("Watching for changes"))
		w.write("examples/chart/values.yaml", change[0])
		w.Eventually(output, patience).Should(gbytes.Say("(?s)values.yaml has changed.*" + change[1]))
	}
	w.Eventually(output, patience).Should(gbytes.Say("Watching for changes"))
	w.Expect(w.awaitProcess("kube-apiserver")).To(Equal(server))
	w.Expect(command.Process.Signal(os.Interrupt)).To(Succeed())
	w.Expect(command.Wait()).To(MatchError("exit status 1"))
	w.expectNothingLeft()
}
