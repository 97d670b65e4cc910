package cli

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/impact"
)

// impactAnswer is what must be the same from a cluster and from its dump.
type impactAnswer struct {
	Levels map[string]admission.Level
	// Refused has what each refused workload needs.
	Refused          map[string]result.Need
	Violations, Gaps []string
}

func (w workplace) impactAnswer(dir string) impactAnswer {
	results, err := report.Read(w.path(dir))
	w.Expect(err).NotTo(HaveOccurred())
	answer := impactAnswer{Levels: map[string]admission.Level{}, Refused: map[string]result.Need{}}
	for _, r := range results.Results.Results {
		answer.Levels[r.Case] = r.Level
		for _, workload := range r.Workloads {
			if workload.State == result.Blocked {
				answer.Refused[workload.Workload] = workload.Needs
			}
		}
		for _, one := range r.Violations {
			answer.Violations = append(answer.Violations, one.String())
		}
		for _, gap := range r.Gaps {
			answer.Gaps = append(answer.Gaps, gap.Object)
		}
	}
	answer.Gaps = sorted.Set(answer.Gaps)
	return answer
}

// grantTheManualsRole lets the account reader do what the manual says is enough.
func (s *sourceCluster) grantTheManualsRole() {
	manual, err := os.ReadFile(testenv.Root("docs", "reference", "impact.md"))
	s.Expect(err).NotTo(HaveOccurred())
	role := regexp.MustCompile("(?s)```yaml\n(apiVersion: rbac.*?)```").FindSubmatch(manual)
	s.Expect(role).NotTo(BeEmpty())
	s.Expect(os.WriteFile(s.path("role.yaml"), role[1], 0o600)).To(Succeed())
	s.mustKube("create", "-f", "role.yaml")
	s.mustKube("create", "serviceaccount", "reader")
	s.mustKube("create", "clusterrolebinding", "reader", "--clusterrole=gauntlet-impact", "--serviceaccount=default:reader")
	s.mustKube("config", "set-credentials", "reader", "--token="+strings.TrimSpace(s.mustKube("create", "token", "reader")))
}

func (s *sourceCluster) expectOnlyReading() {
	var resources []string
	for line := range strings.Lines(s.read("audit.log")) {
		var event struct {
			Verb, RequestURI string
			ObjectRef        struct{ Resource string }
		}
		s.Expect(json.Unmarshal([]byte(line), &event)).To(Succeed())
		s.Expect(event.Verb).To(BeElementOf("get", "list"), line)
		s.Expect(event.Verb == "get" || strings.Contains(event.RequestURI, "limit=")).To(BeTrue(), line)
		resources = append(resources, event.ObjectRef.Resource)
	}
	s.Expect(resources).To(And(ContainElements("pods", "cronjobs"), Not(ContainElement("secrets"))))
}

func TestImpactPredictsWhatHardeningARealClusterRefuses(t *testing.T) {
	s := startSourceCluster(t)
	s.fill()
	s.grantTheManualsRole()

	s.Expect(s.kube("gauntlet", "impact", "--user=reader", "--artifacts=live")).To(ends(1, "data/Database/orders: a change of security context would do"))
	s.expectOnlyReading()
	live := s.impactAnswer("live")
	s.Expect(live.Gaps).To(BeEmpty())
	s.Expect(live.Violations).To(ContainElement("psa/privileged on meshed/Deployment/web [proxy]"))
	s.Expect(live.Refused).To(And(
		HaveKeyWithValue("shop/CronJob/backup", result.NeedsNode), HaveKeyWithValue("shop/Deployment/idle", result.NeedsSecurityContext),
		HaveKeyWithValue("prometheus/DaemonSet/prometheus-prometheus-node-exporter", result.NeedsNode)))
	s.Expect(live.Levels).To(And(
		HaveKeyWithValue("tidy", admission.LevelRestricted), HaveKeyWithValue("data", admission.LevelBaseline), HaveKeyWithValue("meshed", admission.LevelPrivileged)))

	dumpCommand := strings.Fields(strings.Replace(impact.DumpCommand, "-o json ", "-o yaml secrets,", 1))
	s.Expect(os.WriteFile(s.path("dump.yaml"), []byte(s.mustKube(dumpCommand[1:]...)), 0o600)).To(Succeed())
	s.Expect(s.run("impact", "dump.yaml", "--kubernetes=1.34")).To(ends(1, "artifacts/admission.yaml: enforces restricted, and exempts "))
	s.Expect(s.impactAnswer("artifacts")).To(Equal(live))
	s.Expect(s.runLine("diff live artifacts")).To(ends(0, "Nothing has changed."))
	for _, name := range []string{"namespace-labels.yaml", "admission.yaml", "rancher-psact.yaml"} {
		s.Expect(s.read("artifacts", name)).To(Equal(s.read("live", name)))
	}
	s.Expect(s.read("artifacts", "results.json")).To(ContainSubstring("a webhook injects proxy"))
	s.expectNoFileHas("artifacts", "hunter2")

	restricted := s.profile(profile.Restricted).AdmissionConfig
	s.Expect(s.refusedUnder(restricted)).To(ConsistOf(slices.Collect(maps.Keys(live.Refused))))
	s.Expect(s.refusedUnder(s.read("live", "admission.yaml"))).To(BeEmpty())
	s.mustKube("apply", "-f", "live/namespace-labels.yaml")
	s.Expect(s.mustKube("get", "namespace/meshed", "-o", "jsonpath={.metadata.labels.mesh}")).To(Equal("on"))
	s.Expect(s.refusedUnder(restricted)).To(BeEmpty())

	s.Expect(os.WriteFile(s.path("info.txt"), []byte(s.mustKube("cluster-info", "dump", "--namespaces=meshed")), 0o600)).To(Succeed())
	s.Expect(s.run("impact", "info.txt", "--kubernetes=1.34", "--profile=baseline")).To(ends(1, "No file is proposed"))
	s.Expect(s.impactAnswer("artifacts").Gaps).To(ConsistOf("every CronJob", "every Job", "every Namespace", "every StatefulSet"))
	s.Expect(s.impactAnswer("artifacts").Levels).To(HaveEach(BeEmpty()))
	s.Expect(s.path("artifacts", "admission.yaml")).NotTo(BeAnExistingFile())

	s.mustKube("patch", "clusterrole/gauntlet-impact", "--type=json", "-p", `[{"op": "remove", "path": "/rules/2"}]`)
	s.Expect(s.kube("gauntlet", "impact", "--user=reader", "-n", "tidy")).To(ends(3, "every CronJob: you may not list them"))
}

func (w workplace) expectNoFileHas(dir, text string) {
	w.Expect(filepath.WalkDir(w.path(dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content, _ := os.ReadFile(path)
			w.Expect(strings.Contains(string(content), text)).To(BeFalse(), path)
		}
		return err
	})).To(Succeed())
}

const (
	restrictedContext = "{runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}"
	dumpedNamespace   = "- {apiVersion: v1, kind: Namespace, metadata: {name: %s}}\n"
	dumpedPod         = "- {apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: %s}, spec: {serviceAccountName: own, containers: [{name: app, image: %q, securityContext: %s}]}}\n"
)

func dumpOf(items ...string) string {
	return "apiVersion: v1\nitems:\n" + strings.Join(items, "") + "kind: List\n"
}

func TestImpactShowsProgressAndKeepsOnlyTheExemptionsThatAreNeeded(t *testing.T) {
	week := func(context string) string {
		return dumpOf(
			fmt.Sprintf(dumpedNamespace, "shop"), fmt.Sprintf(dumpedPod, "web", "shop", "corp.invalid/web", context),
			fmt.Sprintf(dumpedPod, "old", "shop", "corp.invalid/old", "{}"),
			fmt.Sprintf(dumpedPod, "operator", "tigera-operator", "corp.invalid/operator", "{}"))
	}
	w := newWorkplace(t, map[string]string{"first.yaml": week("{privileged: true}"), "second.yaml": week(restrictedContext)})
	w.Expect(w.runLine("impact first.yaml --profile rke2-cis --artifacts first")).To(ends(1, "exempts kube-system, shop, tigera-operator\n"))
	w.Expect(w.runLine("impact second.yaml --profile rke2-cis")).To(ends(1, "1 of 3 workloads would be refused, in 1 of 2 namespaces"))
	w.Expect(w.read("artifacts", "namespace-labels.yaml")).To(And(ContainSubstring("name: shop"), ContainSubstring("# tigera-operator is left as it is")))
	w.Expect(w.read("artifacts", "results.sarif")).To(And(ContainSubstring(`"uri": "second.yaml"`), ContainSubstring(`"startLine": 5`)))
	w.Expect(w.runLine("diff first artifacts")).To(And(ends(0, "it meets baseline, and met privileged"), ends(0, "- psa/privileged on shop/Pod/web")))
	w.Expect(w.runLine("diff artifacts first")).To(ends(1, "+ psa/privileged on shop/Pod/web"))

	w.Expect(os.WriteFile(w.path("artifacts", "admission.yaml"), []byte("# edited"), 0o600)).To(Succeed())
	w.Expect(w.runLine("impact second.yaml")).To(ends(2, "admission.yaml is in the way"))
}

func TestImpactHoldsOnlyPodsToPoliciesAndKeepsTheClustersGrants(t *testing.T) {
	const policy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: registry}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods, namespaces, serviceaccounts]}]}
  validations: [{expression: "has(object.spec) && has(object.spec.containers) && object.spec.containers.all(c, c.image.startsWith('corp.invalid/'))"}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: registry}, spec: {policyName: registry, validationActions: [Deny]}}
`
	const grant = "- {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: root, namespace: granted}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:scc:anyuid'}, subjects: [{kind: ServiceAccount, name: own}]}\n"
	w := newWorkplace(t, map[string]string{"policy.yaml": policy, "dump.yaml": dumpOf(
		fmt.Sprintf(dumpedNamespace, "shop"), fmt.Sprintf(dumpedNamespace, "granted"), grant,
		fmt.Sprintf(dumpedPod, "foreign", "shop", "other.invalid/web", restrictedContext),
		fmt.Sprintf(dumpedPod, "root", "shop", "corp.invalid/web", "{runAsUser: 0}"),
		fmt.Sprintf(dumpedPod, "root", "granted", "corp.invalid/web", "{runAsUser: 0}"),
	)})
	w.Expect(w.runLine("impact dump.yaml --profile openshift-4 --policy policy.yaml")).To(ends(1, "the target enforces no level of Pod Security"))
	w.Expect(w.impactAnswer("artifacts")).To(Equal(impactAnswer{
		Levels:     map[string]admission.Level{"shop": admission.LevelBaseline, "granted": admission.LevelBaseline},
		Refused:    map[string]result.Need{"shop/Pod/foreign": result.NeedsOtherChange, "shop/Pod/root": result.NeedsSecurityContext},
		Violations: []string{"vap/registry on shop/Pod/foreign", "scc/runAsUser on shop/Pod/root"},
	}))
}

func TestImpactRefusesWrongInputBeforeItStartsACluster(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"empty.yaml": "", "dump.yaml": dumpOf(fmt.Sprintf(dumpedNamespace, "shop")), "kubeconfig": "{apiVersion: v1, kind: Config}",
		"manifest.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: web}}",
	})
	for line, says := range map[string]string{
		"impact absent.json":                            "absent.json: no such file or folder",
		"impact empty.yaml":                             "there is no namespace, workload or pod here",
		"impact manifest.yaml":                          "manifest.yaml:1: this Pod has no valid namespace",
		"impact dump.yaml --context prod":               "--context is for a live cluster",
		"impact dump.yaml -n shpo":                      "has no namespace shpo",
		"impact dump.yaml --profile selinux":            "impact judges admission",
		"impact --kubeconfig kubeconfig":                "there is no current context",
		"impact --kubeconfig kubeconfig --context prod": `unknown context "prod"`,
	} {
		w.Expect(w.runLine(line)).To(ends(2, says), line)
	}
	w.Expect(w.runLine("impact dump.yaml")).To(ends(3, "No workload was judged"))
}
