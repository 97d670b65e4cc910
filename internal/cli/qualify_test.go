package cli

import (
	"os"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const hardenedGrafana = `
testFramework:
  securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containerSecurityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

func TestGrafanaIsQualifiedJudgedAgainAndVerified(t *testing.T) {
	matrix := `
apiVersion: gauntlet/v1
kind: Matrix
name: grafana
charts: [` + strconv.Quote(testenv.Shared(t, "charts", "grafana")) + `]
namespace: monitoring
values: [hardened.yaml]
profiles: [restricted, rke2-cis, openshift-4.17]
include: [{profiles: [openshift-4.21], values: [[hardened.yaml, any-uid.yaml]]}]
`
	w := newWorkplace(t, map[string]string{"m.yaml": matrix, "hardened.yaml": hardenedGrafana, "any-uid.yaml": "securityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}"})
	w.Expect(w.run("qualify", "m.yaml")).To(And(
		ends(1, "OpenShift 4.17, modelled"), ends(1, "monitoring/Deployment/grafana breaks scc/fsGroup, scc/runAsUser"), ends(1, "it rests on a model of rke2")))
	w.Expect(w.run("qualify", "--verify", "artifacts")).To(ends(0, "The record says NOT QUALIFIED"))

	waived := matrix + "acceptModelled: [rke2, scc]\nknownFailures: [{cells: {profile: openshift-4.17}, link: 'https://example.com/7', expires: 2999-01-01}]\n"
	w.write("m.yaml", waived)
	w.Expect(w.run("qualify", "--verify", "artifacts")).To(ends(1, "m.yaml: changed"))
	w.Expect(w.run("qualify", "m.yaml", "--results", "artifacts")).To(ends(0, "Qualified, on 4 cells"))
	w.Expect(w.run("report", "artifacts")).To(HaveField("Status", 0))
	w.Expect(w.run("report", "artifacts", "--artifacts", "copy")).To(HaveField("Status", 0))
	for _, text := range []string{"is qualified on 3 platforms", "It has a known failure on OpenShift 4.17", "RKE2 1.34 with its CIS profile", "OpenShift 4.21", "the fixed user 472", "docker.io/grafana/grafana:", "https://example.com/7"} {
		w.Expect([]string{w.read("artifacts", "report.html"), w.read("copy", "report.html")}).To(HaveEach(ContainSubstring(text)))
	}
	w.Expect(w.run("qualify", "--verify", "artifacts")).To(ends(0, "The record says qualified"))

	const log = "cases/grafana/install@restricted,values=hardened.yaml/events.log"
	for _, name := range []string{"artifacts/" + log, "artifacts/results.json", "artifacts/junit.xml", "artifacts/report.html", "artifacts/qualification.json", "hardened.yaml"} {
		before := w.read(name)
		w.write(name, strings.Replace(before+" ", "2999", "3999", 1))
		w.Expect(w.run("qualify", "--verify", "artifacts")).To(ends(1, strings.TrimPrefix(name, "artifacts/")+": changed\nNOT WHOLE, with 1 change"), name)
		w.write(name, before)
	}
	w.Expect(os.Rename(w.path("artifacts", log), w.path("artifacts", log+".1"))).To(Succeed())
	w.Expect(w.run("qualify", "--verify", "artifacts")).To(And(ends(1, log+": missing"), ends(1, log+".1: added")))
	w.Expect(w.run("qualify", "m.yaml", "--results", "artifacts")).To(ends(3, "is not as it was qualified"))
	w.Expect(w.run("qualify", "mistyped.yaml", "--results", "artifacts")).To(HaveField("Status", 2))
	w.Expect(os.Rename(w.path("artifacts", log+".1"), w.path("artifacts", log))).To(Succeed())
	w.Expect(os.Remove(w.path("m.yaml"))).To(Succeed())
	w.Expect(w.run("qualify", "--verify", "artifacts")).To(ends(1, "m.yaml: missing"))
	w.Expect(w.run("qualify", "--verify", "artifacts", "--without-inputs")).To(ends(0, "were not checked"))

	w.write("m.yaml", waived+"state: ready\n")
	w.Expect(w.run("qualify", "m.yaml", "--results", "artifacts")).To(ends(3, "has changed since it ran"))
}

func TestInitWritesFilesThatWorkAndAGapIsAcceptedWithoutARerun(t *testing.T) {
	files := worksChart()
	files["web/templates/widget.yaml"] = "{{if .Values.widget}}{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}{{end}}"
	files["web/crds/widget.yaml"] = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	files["it's: mine.yaml"] = "widget: false"
	files[".github/workflows/gauntlet-web.yaml"] = "mine"
	w := newWorkplace(t, files)
	w.Expect(w.run("init", "web", "-n", "app", "-f", "it's: mine.yaml")).To(ends(0, "wrote gauntlet/web.matrix.yaml\nkept  .github/workflows/gauntlet-web.yaml"))
	w.Expect(w.read(".github", "workflows", "gauntlet-web.yaml")).To(Equal("mine"))
	w.Expect(w.run("init", "absent")).To(HaveField("Status", 2))
	w.Expect(w.run("lint", "gauntlet")).To(And(ends(0, "ok web/admitted"), ends(0, "ok web/install@openshift-4.21")))
	w.Expect(w.run("matrix", "gauntlet/web.matrix.yaml", "--emit=job", "--shards=1", "--image=i")).To(ends(2, "is not below the folder"))
	w.Expect(w.run("run", "gauntlet/web.scenario.yaml")).To(ends(0, "pass: the release owns its workload"))
	scenario := w.read("gauntlet", "web.scenario.yaml")
	w.write("gauntlet/web.scenario.yaml", strings.NewReplacer("  # -", "  -", "  #   ", "    ").Replace(scenario))
	w.Expect(w.run("lint", "gauntlet/web.scenario.yaml")).To(ends(0, "ok web/works"))

	w.write("it's: mine.yaml", "widget: true")
	// The axis wins over the entry's own value.
	matrix := strings.Replace(w.read("gauntlet", "web.matrix.yaml"), "    release:", "    values: {widget: false}\n    release:", 1)
	matrix += "values: [\"../it's: mine.yaml\"]\nexclude: [{profile: [rke2-cis, openshift-4]}]\n"
	w.write("gauntlet/web.matrix.yaml", matrix)
	w.Expect(w.run("qualify", "gauntlet/web.matrix.yaml")).To(ends(3, "nothing judged app/Widget/w"))
	w.write("gauntlet/web.matrix.yaml", matrix+"acceptUnchecked: [Widget]\n")
	w.Expect(w.run("qualify", "gauntlet/web.matrix.yaml", "--results", "artifacts")).To(ends(0, "Qualified, on 1 cell with 2 waivers"))
	w.Expect(w.run("qualify", "gauntlet/web.matrix.yaml", "--results", "artifacts", "--strict")).To(ends(3, "--strict allows no waiver"))
	w.write("web/.hidden", "")
	w.Expect(w.run("qualify", "--verify", "artifacts")).To(ends(1, "web: changed"))
}
