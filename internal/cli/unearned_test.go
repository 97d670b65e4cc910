package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// inFault returns a workplace with a copy of one of the inputs on which a release has been wrong.
func inFault(t *testing.T, name string) workplace {
	w := newWorkplace(t, nil)
	w.Expect(os.CopyFS(w.dir, os.DirFS(filepath.Join("testdata", "faults", name)))).To(Succeed())
	return w
}

func (w workplace) runLine(line string) finished {
	return w.run(strings.Fields(line)...)
}

func violates(name, workload string) OmegaMatcher {
	return HaveField("Violations", ContainElement(And(HaveField("Name()", name), HaveField("Workload", workload))))
}

func hasGaps(objects ...string) OmegaMatcher {
	return WithTransform(func(r result.Result) (names []string) {
		for _, gap := range r.Gaps {
			names = append(names, gap.Object)
		}
		return names
	}, ConsistOf(objects))
}

func gatekeeperTemplates(t *testing.T) []string {
	library := testenv.Shared(t, "corpus", "gatekeeper-library", "general")
	return []string{filepath.Join(library, "allowedrepos", "template.yaml"), filepath.Join(library, "containerlimits", "template.yaml")}
}

func TestEachFaultHasTheRightAnswer(t *testing.T) {
	privileged := func(workload string) OmegaMatcher { return violates("psa/privileged", workload) }
	template := func(kind string) OmegaMatcher {
		return ConsistOf(And(privileged("default/"+kind+"/bad"), HaveField("Modelled", ConsistOf("template:"+kind)), hasGaps()))
	}
	bothPolicies := And(violates("vap/corp-registry", "app/Deployment/web"), violates("vap/corp-limits", "app/Deployment/web"))
	onlyProd := ConsistOf(resultOf("check/prod", privileged("app/Deployment/web")), HaveField("Verdict", result.Pass))
	for _, test := range []struct {
		folder, line string
		status       int
		says         string
		results      OmegaMatcher
	}{
		{"policy-not-applied-to-chart", "check web vap.yaml -n app", 1, "rerun:      gauntlet check web vap.yaml", ConsistOf(bothPolicies)},
		{"namespace-label-bleeds", "check in", 1, "1 passed, 1 failed", onlyProd},
		{"namespace-label-bleeds-unlabelled", "check in", 1, "1 passed, 1 failed", onlyProd},
		{"cr-rollout", "check in", 1, "in/r.yaml:1", template("Rollout")},
		{"cr-cronworkflow", "check in", 1, "in/r.yaml:1", template("CronWorkflow")},
		{"cr-tekton", "check in", 1, "in/r.yaml:1", template("Task")},
		{"mistyped-group", "check in", 2, "in/r.yaml:1: there is no Deployment in apps.k8s.io/v1; did you mean apiVersion: apps/v1?", nil},
		{"helm-test-hook", "check in", 1, "in/templates/t.yaml", ConsistOf(And(privileged("default/Pod/t"), HaveField("Modelled", BeEmpty())))},
		{"upgrade-hook-behind-isupgrade", "check in", 1, "in/templates/t.yaml", ConsistOf(privileged("default/Job/t"))},
		{"below-a-chart", "check in", 1, "in/examples/bad.yaml", ConsistOf(
			resultOf("check/in", HaveField("Verdict", result.Pass)), privileged("default/Deployment/bad"), privileged("default/Deployment/bad"))},
		{"admission-without-enforce", "check bad.yaml --admission-config adm.yaml", 2, "adm.yaml:6: this admission file enforces nothing", nil},
		{"self-exempting-namespace", "check in --strict", 1, "admits p/Deployment/bad", nil},
		{"self-exempting-namespace", "check in", 0, "1 passed, 0 failed; 1 exempt workload\n", nil},
		{"kube-system", "check in --strict", 1, "admits kube-system/Deployment/bad", nil},
		{"kube-system", "check in", 0, "1 passed, 0 failed; 1 exempt workload\n", nil},
		{"skipped-ready", "run s.yaml --provider local", 3, "add --allow-skips", ConsistOf(HaveField("Verdict", result.Pass), HaveField("Verdict", result.Skip))},
		{"refused-upgrade-passes", "run s.yaml", 1, "step 2 (deploy)", ConsistOf(violates("psa/runAsNonRoot", "app/Deployment/app"))},
		{"vap-warn-silent", "check good.yaml vapwarn.yaml -n w", 0, "warning:    vap/corp-limits on w/Deployment/web", ConsistOf(
			HaveField("Warnings", ConsistOf(HaveField("Name()", "vap/corp-limits"), HaveField("Name()", "vap/corp-registry"))))},
		{"openshift-capabilities", "check c --profile openshift-4 --set api=route.openshift.io/v1", 0, "1 passed", nil},
		{"hooks-of-one-name", "check in", 0, "admitted:   default/Job/t", nil},
		{"control-character", "check m.yaml", 0, "1 passed", nil},
		{"get-all-dump", "check dump-all.yaml --profile rke2-cis", 1, "template:DaemonSet", ConsistOf(And(
			privileged("shop/Deployment/idle"), HaveField("Workloads", And(HaveLen(7), HaveEach(HaveField("State", result.Blocked))))))},
	} {
		t.Run(test.folder, func(t *testing.T) {
			w := inFault(t, test.folder)
			w.Expect(w.runLine(test.line)).To(ends(test.status, test.says))
			if test.results != nil {
				w.Expect(w.results()).To(test.results)
			}
		})
	}
}

// Which policy the server names follows from the order of a map, which is made anew whenever a policy changes.
func TestEveryRefusingPolicyIsReportedEveryTime(t *testing.T) {
	w := inFault(t, "two-vaps-flaky")
	scenario := w.read("s.yaml")
	for name := range strings.FieldsSeq("b c d e f g h i j") {
		scenario += "  - {name: " + name + ", expect: {violations: [{source: vap, rule: corp-limits, message: \"with binding 'corp-limits' denied request: limits\"}]}}\n"
	}
	w.Expect(os.WriteFile(w.path("s.yaml"), []byte(scenario), 0o600)).To(Succeed())
	w.Expect(w.run("run", "s.yaml")).To(ends(1, "0 passed, 10 failed"))
	w.Expect(w.results()).To(HaveEach(And(
		HaveField("Missing", BeEmpty()), HaveField("Warnings", BeEmpty()), HaveField("Unexpected", ConsistOf(HaveField("Name()", "vap/corp-registry"))))))
}

func TestConstraintsInTheInputAreEnforcedOrGaps(t *testing.T) {
	w := inFault(t, "gatekeeper-not-applied")
	w.Expect(w.runLine("check good.yaml gk -n app")).To(ends(3, "no ConstraintTemplate defines its kind"))
	w.Expect(w.results()).To(ConsistOf(hasGaps("app/K8sAllowedRepos/repo-is-openpolicyagent", "app/K8sContainerLimits/container-must-have-limits")))

	w.Expect(w.run(append(strings.Fields("check good.yaml gk -n app"), gatekeeperTemplates(t)...)...)).To(HaveField("Status", 1))
	w.Expect(w.results()).To(ConsistOf(And(
		hasGaps(), violates("gatekeeper/repo-is-openpolicyagent", "app/Deployment/web"), violates("gatekeeper/container-must-have-limits", "app/Deployment/web"))))
}

func TestAGapIsAcceptedByNameAndShowsEverywhere(t *testing.T) {
	const flags = "--accept-unchecked Cluster.postgresql.cnpg.io --accept-unchecked Prometheus.monitoring.coreos.com"
	w := inFault(t, "cr-operator")
	w.Expect(w.runLine("check good.yaml cr.yaml --annotations --artifacts before")).To(And(
		ends(3, flags), ends(3, "::error file=cr.yaml,line=1,title=gauntlet/not-checked::")))
	w.Expect(w.runLine("check good.yaml cr.yaml " + flags)).To(ends(0, "1 passed, 0 failed; 2 accepted gaps\n"))
	w.Expect(w.results()).To(ConsistOf(And(hasGaps(), HaveField("Accepted", HaveLen(2)))))
	w.Expect(w.runLine("diff before artifacts")).To(ends(1, "+ accepted default/Cluster/pg"))
	w.Expect(w.runLine("diff artifacts before")).To(ends(1, "+ gap default/Prometheus/p"))
	w.Expect(w.runLine("report artifacts")).To(ends(0, "2 accepted gaps"))
	w.Expect(w.runLine("report artifacts --strict")).To(ends(3, "--strict allows no waiver"))
	w.Expect(w.runLine("check good.yaml cr.yaml --strict --accept-unchecked cr.yaml")).To(ends(3, "--strict allows no waiver, and nothing judged default/Cluster/pg"))
}

func TestDiffReportsAGainedExemption(t *testing.T) {
	w := inFault(t, "diff-misses-exemption")
	for _, version := range []string{"v1", "v2"} {
		w.Expect(w.run("check", version+"/web.yaml", "-n", "dx", "--artifacts", version+"/artifacts")).To(ends(0, "1 passed"))
	}
	w.Expect(w.runLine("diff v1/artifacts v2/artifacts")).To(ends(1, "+ exempt from psa/privileged on dx/Deployment/web"))
	w.Expect(w.runLine("diff v2/artifacts v1/artifacts")).To(ends(0, "Nothing has changed."))
}

func TestQualifyRefusesAGapAndRecordsItsAcceptance(t *testing.T) {
	const notQualified = `">not qualified</span>`
	w := inFault(t, "qualify-unchecked")
	rewrite := func(name, content string) { w.Expect(os.WriteFile(w.path(name), []byte(content), 0o600)).To(Succeed()) }
	w.Expect(w.runLine("qualify m.yaml")).To(ends(1, "NOT QUALIFIED"))

	rewrite("r.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}")
	rewrite("crd.yaml", strings.NewReplacer("argoproj.io", "example.com", "Rollout", "Widget", "rollouts", "widgets", "v1alpha1", "v1").Replace(w.read("crd.yaml")))
	w.Expect(w.runLine("qualify m.yaml")).To(ends(3, "s/a: error: nothing judged default/Widget/w"))
	w.Expect(w.results()).To(ConsistOf(HaveField("Earlier", BeEmpty())))

	rewrite("m.yaml", w.read("m.yaml")+"acceptUnchecked: [r.yaml]\n")
	w.Expect(w.runLine("qualify m.yaml")).To(ends(0, "Qualified, on 1 cell with 2 waivers"))
	w.Expect(w.read("artifacts", artifacts.QualificationFile)).To(And(ContainSubstring(`"accepted": {`), ContainSubstring(`"exempt": "kube-system/Deployment/bad"`)))
	w.Expect(w.read("artifacts", artifacts.PageFile)).To(ContainSubstring(`conclusion pass">qualified</span>`))

	// Every cell has passed, and the release is not qualified.
	w.Expect(w.runLine("qualify m.yaml --results artifacts --strict")).To(ends(1, "NOT QUALIFIED"))
	w.Expect(w.read("artifacts", artifacts.PageFile)).To(ContainSubstring(notQualified))
	w.Expect(w.runLine("report artifacts")).To(ends(1, "not qualified"))
	w.Expect(w.read("artifacts", artifacts.PageFile)).To(ContainSubstring(notQualified))
	w.Expect(w.read("artifacts", artifacts.SummaryFile)).To(HavePrefix("# gauntlet `m`: not qualified"))
}

func TestWhatCannotBeReadOrHadIsNoSuccess(t *testing.T) {
	const bad = "spec: {containers: [{name: c, image: a, securityContext: {privileged: true}}]}"
	w := newWorkplace(t, map[string]string{
		"in/good.yaml": compliant("good"), "in/plain": "{apiVersion: v1, kind: Pod, metadata: {name: plain}, " + bad + "}",
		"in/template.yaml":      "{apiVersion: v1, kind: PodTemplate, metadata: {name: t}, template: {" + bad + "}}",
		"typo/Chart.yaml":       "{apiVersion: v2, name: a, version: 1.0.0}",
		"typo/templates/a.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: a, annotations: {helm.sh/hook: post-instal}}, " + bad + "}",
		"s.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: s, deploy: [{manifest: linked}], cases: [" +
			"{name: gap, expect: {state: admitted}}, {name: accepted, acceptUnchecked: [linked/prod, linked/plain], expect: {state: admitted}}]}",
		"linked/good.yaml": compliant("good"), "linked/plain": compliant("other"),
	})
	w.Expect(w.runLine("check in")).To(ends(1, "template:PodTemplate"))
	w.Expect(w.results()).To(ConsistOf(And(violates("psa/privileged", "default/Pod/plain"), violates("psa/privileged", "default/PodTemplate/t"))))
	w.Expect(w.runLine("check typo")).To(ends(2, `unknown hook "post-instal"; did you mean "post-install"?`))

	w.Expect(os.Symlink("nowhere", w.path("linked", "prod"))).To(Succeed())
	w.Expect(w.runLine("check linked")).To(ends(3, "--accept-unchecked linked/prod"))
	w.Expect(w.runLine("run s.yaml")).To(ends(3, "1 passed"))
	w.Expect(w.results()).To(HaveExactElements(hasGaps("linked/prod", "linked/plain"), HaveField("Accepted", HaveLen(2))))

	w.Expect(w.runLine("check in/good.yaml --kubernetes 1.34,1.34.99")).To(ends(3, "1 passed, 0 failed, 1 skipped"))
	w.Expect(w.runLine("report artifacts")).To(ends(3, "1 skipped"))
	w.Expect(w.runLine("check in/good.yaml --kubernetes 1.34,1.34.99 --allow-skips")).To(ends(0, "1 skipped"))
	w.Expect(w.runLine("report artifacts")).To(ends(0, "1 skipped"))
}

func TestAFolderThatMayBeListedAndNotEnteredIsAGap(t *testing.T) {
	w := newWorkplace(t, map[string]string{"in/good.yaml": compliant("good"), "in/prod/bad.yaml": deployment("bad", "hostPID: true")})
	command := w.command("check", "in")
	// This is what the mode 744 leaves to another user.
	w.Expect(os.Chmod(w.path("in", "prod"), 0o444)).To(Succeed())
	defer func() { w.Expect(os.Chmod(w.path("in", "prod"), 0o755)).To(Succeed()) }()
	if os.Geteuid() == 0 {
		setpriv, err := exec.LookPath("setpriv")
		if err != nil {
			testenv.Lacking(t, "root reads every folder, and there is no setpriv to take that right away")
		}
		const rights = "=-dac_override,-dac_read_search"
		command.Path = setpriv
		command.Args = append([]string{setpriv, "--bounding-set" + rights, "--inh-caps" + rights}, command.Args...)
	}
	w.Expect(w.finish(command)).To(ends(3, "in/prod/bad.yaml: it cannot be read: permission denied"))
}

func TestAWorkloadIsReportedAgainstItsNearestSCC(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"route/Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0}",
		"route/templates/a.yaml": `{{ if not (.Capabilities.APIVersions.Has "security.openshift.io/v1/SecurityContextConstraints") }}{{ fail "no SCCs" }}{{ end }}` +
			"{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: a}}\n---\n" + deployment("a", ""),
	})
	w.Expect(w.run("check", testenv.Shared(t, "charts", "traefik"), "route", "--profile", "openshift-4")).To(ends(1, "the nearest SCC is restricted-v2"))
	w.Expect(w.results()).To(HaveExactElements(
		HaveField("Violations", ConsistOf(HaveField("Name()", "scc/runAsUser"))), And(HaveField("Verdict", result.Pass), hasGaps())))
}

func TestRealChartsAreJudgedWhole(t *testing.T) {
	w := newWorkplace(t, nil)
	chart := func(name string) string { return testenv.Shared(t, "charts", name) }
	w.Expect(w.run("check", chart("grafana"), chart("rancher-backup-crd"), chart("rancher-backup"), "-n", "app")).To(ends(1, "0 passed, 2 failed"))
	w.Expect(w.results()).To(ConsistOf(
		And(hasGaps(), violates("psa/runAsNonRoot", "app/Pod/grafana-test")),
		And(hasGaps(), violates("psa/seccompProfile_restricted", "app/Deployment/rancher-backup")),
	))
}

func TestNothingHidesBehindANameOrAPause(t *testing.T) {
	const (
		pod    = "apiVersion: v1\nkind: Pod\nmetadata: {name: late}\nspec:\n  hostPID: true\n  containers: # main\n    - {name: a, image: a}\n"
		policy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {validations: [{expression: "%s"}],
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [replicasets]}]}}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}`
		chart = "{apiVersion: v2, name: web, version: 1.0.0}"
	)
	w := newWorkplace(t, map[string]string{
		"in/policy.yaml": fmt.Sprintf(policy, "false"), "in/paused.yaml": strings.Replace(compliant("paused"), "\nspec:", "\nspec:\n  paused: true", 1),
		"in/own/Chart.yaml": chart, "in/own/templates/web.yaml": compliant("web"), "in/own/templates/policy.yaml": fmt.Sprintf(policy, "true"),
		"in/own/templates/late.yaml": `{{ if lookup "apps/v1" "Deployment" .Release.Namespace "web" }}` + "\n" + pod + "{{ end }}",
		"in/license-server.yaml.j2":  pod + "{% endif %}", "in/skaffold.yaml": "{apiVersion: skaffold/v4beta1, kind: Config, metadata: {name: a}}",
	})
	w.Expect(w.runLine("check in -n app")).To(ends(1, "0 passed, 2 failed, 1 could not be tested"))
	w.Expect(w.results()).To(ConsistOf(
		And(violates("vap/p", "app/Deployment/paused"), hasGaps("ValidatingAdmissionPolicy/p")),
		And(violates("psa/hostNamespaces", "app/Pod/late"), hasGaps("ValidatingAdmissionPolicy/p")),
		hasGaps("in/license-server.yaml.j2"),
	))
}
