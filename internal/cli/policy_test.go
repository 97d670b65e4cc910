package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func namesOf(violations []violation.Violation, workload string) (names []string) {
	for _, one := range violations {
		if one.Workload == workload && one.Source != "" && one.Source != violation.PSA {
			names = append(names, one.Name())
		}
	}
	return names
}

func (w workplace) onlyResult() result.Result {
	results, err := w.results()
	w.Expect(results, err).To(HaveLen(1))
	return results[0]
}

func objectsIn(t *testing.T, path ...string) []manifest.Object {
	data, err := os.ReadFile(filepath.Join(path...))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	objects, _ := manifest.Read(path[len(path)-1], data) // an AdmissionReview has no name, and gives none
	return objects
}

func asDocument(t *testing.T, object manifest.Object) string {
	encoded, err := object.Body.MarshalJSON()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return "---\n" + string(encoded) + "\n"
}

// gatorSuite is a suite.yaml of Gatekeeper's library.
type gatorSuite struct {
	Tests []struct {
		Template, Constraint string
		Cases                []struct {
			Object     string
			Assertions []struct{ Violations json.RawMessage }
		}
	}
}

// All constraints share one cluster, so each gets a name of its own, and each sample is held only to the constraint of its test.
func TestEachPodOfGatekeepersLibraryGetsTheAnswerOfItsSuite(t *testing.T) {
	g := NewWithT(t)
	suites, err := filepath.Glob(filepath.Join(testenv.Shared(t, "corpus", "gatekeeper-library"), "*", "*", "suite.yaml"))
	g.Expect(suites, err).To(HaveLen(9))

	files := map[string]string{}
	isRefused := map[[2]string]bool{}
	for _, path := range suites {
		var suite gatorSuite
		data, err := os.ReadFile(path)
		g.Expect(errors.Join(err, yaml.Unmarshal(data, &suite))).To(Succeed())
		dir := filepath.Dir(path)
		for i, test := range suite.Tests {
			constraint := objectsIn(t, dir, test.Constraint)[0]
			constraint.Body.SetName(fmt.Sprint(filepath.Base(dir), "-", i))
			files["policies.yaml"] += asDocument(t, objectsIn(t, dir, test.Template)[0]) + asDocument(t, constraint)
			for _, sample := range test.Cases {
				for _, pod := range slices.DeleteFunc(objectsIn(t, dir, sample.Object), func(object manifest.Object) bool { return object.Body.GetKind() != "Pod" }) {
					pod.Body.SetName(fmt.Sprint("sample-", len(isRefused)))
					pod = manifest.Place([]manifest.Object{pod}, "default")[0]
					files["pods.yaml"] += asDocument(t, pod)
					isRefused[[2]string{pod.ID(), "gatekeeper/" + constraint.Body.GetName()}] = !slices.Contains([]string{"false", "0"}, string(sample.Assertions[0].Violations))
				}
			}
		}
	}
	g.Expect(len(isRefused)).To(BeNumerically(">", 30))

	w := newWorkplace(t, files)
	w.Expect(w.runLine("check pods.yaml --policy policies.yaml --profile privileged")).To(HaveField("Status", 1))
	r := w.onlyResult()
	for pair, wanted := range isRefused {
		w.Expect(slices.Contains(namesOf(r.Violations, pair[0]), pair[1])).To(Equal(wanted), "%v", pair)
	}
}

// Each of these refuses or changes a pod that has the label of its name.
const policiesByLabel = `apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: never}
spec:
  crd: {spec: {names: {kind: Never}}}
  targets: [{target: admission.k8s.gatekeeper.sh, rego: 'package never violation[{"msg": "never"}] { true }'}]
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Never, metadata: {name: denies}, spec: {match: {labelSelector: {matchLabels: {app: all}}}}}
---
{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: Never, metadata: {name: audits}, spec: {enforcementAction: dryrun, match: {labelSelector: {matchLabels: {app: all}}}}}
---
apiVersion: mutations.gatekeeper.sh/v1
kind: Assign
metadata: {name: non-root}
spec:
  applyTo: [{groups: [""], kinds: [Pod], versions: [v1]}]
  location: spec.securityContext.runAsNonRoot
  parameters: {assign: {value: true}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: denies}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {app: all}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: "false"}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: denies}, spec: {policyName: denies, validationActions: [Deny]}}
---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: seccomp}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  autogen: {podControllers: {controllers: []}}
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration: {expression: "Object{spec: Object.spec{securityContext: Object.spec.securityContext{seccompProfile: Object.spec.securityContext.seccompProfile{type: 'RuntimeDefault'}}}}"}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: signed}
spec: {rules: [{name: r, match: {any: [{resources: {kinds: [Pod]}}]}, verifyImages: [{imageReferences: ["*"]}]}]}
`

func TestEveryEngineIsHeardAndMutatesBeforePodSecurity(t *testing.T) {
	files := map[string]string{
		"policies/own.yaml": policiesByLabel,
		"all.yaml":          compliant("all"),
		"mutated.yaml": deployment("mutated", "") + "          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}\n" +
			"          resources: {requests: {cpu: 1, memory: 1Gi}, limits: {memory: 1Gi}}\n",
	}
	for name, text := range testenv.ReadFiles(t, testenv.Shared(t, "charts", "kyverno-policies")) {
		if name != "disallow-latest-tag.yaml" {
			text = strings.NewReplacer(": Audit", ": Enforce", "- Audit", "- Deny").Replace(text)
		}
		files["policies/"+name] = text
	}
	files["all.yaml"] = strings.Replace(files["all.yaml"], ":root", ":latest", 1)
	w := newWorkplace(t, files)
	record, _ := w.keep(t, "up", "--policy", "policies")
	w.Expect(w.listeners()).To(And(HaveLen(6), HaveEach(HavePrefix("0100007F:"))))

	var first result.Result
	for i := range 3 {
		output, _ := w.command("check", "all.yaml", "mutated.yaml", "-n", "app", "--policy", "policies", "--cluster", record.Name).CombinedOutput()
		r := w.onlyResult()
		w.Expect(namesOf(r.Violations, "app/Deployment/all")).To(HaveExactElements(
			"gatekeeper/denies", "kyverno/require-requests-limits", "kyverno/require-ro-rootfs/autogen-validate-readOnlyRootFilesystem", "vap/denies"), string(output))
		w.Expect(namesOf(r.Warnings, "app/Deployment/all")).To(HaveExactElements("gatekeeper/audits", "kyverno/disallow-latest-tag/autogen-validate-image-tag"))
		w.Expect(r.Workloads).To(ContainElement(And(HaveField("Workload", "app/Deployment/mutated"), HaveField("State", result.Admitted))), string(output))
		w.Expect(r.Gaps).To(ConsistOf(And(HaveField("Accept", "ClusterPolicy/signed"), HaveField("Reason", ContainSubstring("it needs the network")))))
		w.Expect(r.Controls).To(ContainElements(HaveField("Name", "Gatekeeper has loaded every policy"), HaveField("Name", "Kyverno has loaded every policy")))
		if i == 0 {
			first = r
		}
		w.Expect(r.Causes).To(HaveLen(len(first.Causes)))
	}
	w.Expect(w.run("down")).To(HaveField("Status", 0))
}

func TestKyvernosAuditPoliciesInAChartWarnAndDoNotFail(t *testing.T) {
	files := map[string]string{"chart/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n", "chart/templates/web.yaml": compliant("web")}
	for name, text := range testenv.ReadFiles(t, testenv.Shared(t, "charts", "kyverno-policies")) {
		files["chart/templates/"+name] = text
	}
	w := newWorkplace(t, files)
	w.Expect(w.runLine("check chart -n app")).To(And(ends(0, "warning:    kyverno/require-requests-limits on app/Deployment/web"), Not(ends(0, "Gatekeeper"))))
	w.Expect(namesOf(w.onlyResult().Warnings, "app/Deployment/web")).
		To(HaveExactElements("kyverno/require-requests-limits", "kyverno/require-ro-rootfs/autogen-validate-readOnlyRootFilesystem"))
}

func TestAPolicyThatDoesNotCompileOrWouldBeReplacedIsWrongInput(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"web.yaml":  compliant("web"),
		"rego.yaml": strings.Replace(strings.Join(strings.Split(policiesByLabel, "---\n")[:2], "---\n"), "{ true }", "{ nonsense(1) }", 1),
		"cel.yaml":  "# Broken.\n" + strings.Replace(strings.Split(policiesByLabel, "---\n")[6], "Object{spec", "nonsense{{spec", 1),
		"vap.yaml":  strings.Replace(strings.Join(strings.Split(policiesByLabel, "---\n")[4:6], "---\n"), `"false"`, `"nonsense"`, 1),
		"good.yaml": strings.Join(strings.Split(policiesByLabel, "---\n")[:2], "---\n"),
		"none.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	})
	for line, words := range map[string]string{
		"--policy rego.yaml":           `rego.yaml:1: ConstraintTemplate/never cannot be loaded.*undefined function nonsense`,
		"--policy cel.yaml":            `cel.yaml:2: MutatingPolicy/seccomp cannot be loaded.*Syntax error`,
		"vap.yaml":                     `vap.yaml:1: ValidatingAdmissionPolicy/denies cannot be loaded.*undeclared reference`,
		"rego.yaml --policy good.yaml": "rego.yaml:1: ConstraintTemplate/never would replace the cluster's own, from good.yaml:1",
		"--policy none.yaml":           "there is no policy here",
		"--policy web.yaml":            "web.yaml:1: Deployment/web is no policy",
		"--policy absent":              "cannot read absent",
	} {
		ended := w.runLine("check web.yaml " + line)
		w.Expect(ended.Status).To(Equal(2), ended.Stdout)
		w.Expect(ended.Stdout + ended.Stderr).To(MatchRegexp("(?s)" + words))
	}
}

func TestAScenarioChangesAConstraintWithNoNode(t *testing.T) {
	documents := strings.Split(policiesByLabel, "---\n")
	w := newWorkplace(t, map[string]string{
		"policies/template.yaml": documents[0], "policies/audits.yaml": documents[2], "denies.yaml": documents[1], "all.yaml": compliant("all"),
		"s.yaml": `apiVersion: gauntlet/v1
kind: Scenario
name: s
cluster: {policies: [policies]}
cases:
  - name: c
    steps:
      - deploy: [{manifest: denies.yaml}, {manifest: all.yaml, namespace: one}]
        expect: {violations: [{source: gatekeeper, rule: denies}]}
      - delete: {object: one/Deployment/all}
      - delete: {object: Never/denies}
      - deploy: [{manifest: all.yaml, namespace: two}]
        expect: {state: admitted}
`,
	})
	w.Expect(w.runLine("run s.yaml")).To(ends(0, "warning:    gatekeeper/audits on two/Deployment/all"))
	w.Expect(w.onlyResult().Provider).To(Equal("local"))
}

func TestOfTwoPoliciesOfOneNameTheOneThatIsNotLoadedIsAGap(t *testing.T) {
	documents := strings.Split(policiesByLabel, "---\n")
	w := newWorkplace(t, map[string]string{
		"all.yaml":             compliant("all"),
		"a/kustomization.yaml": "resources: [p.yaml]", "a/p.yaml": documents[0] + "---\n" + strings.Replace(documents[1], "app: all", "app: other", 1),
		"b/kustomization.yaml": "resources: [p.yaml]", "b/p.yaml": documents[1],
	})
	w.Expect(w.runLine("check all.yaml a b")).To(ends(3, "--accept-unchecked Never/denies"))
}
