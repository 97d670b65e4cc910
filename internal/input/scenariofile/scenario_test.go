package scenariofile

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const valid = `apiVersion: gauntlet/v1
kind: Scenario
name: demo
cluster:
  kubernetes: 1.30
  profile: restricted
deploy:
  - manifest: a.yaml
    namespace: app
cases:
  - name: one
    expect:
      violations:
        - source: psa
          rule: runAsNonRoot
`

func pod(name string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}}"
}

func load(t *testing.T, text string, overrides Overrides) ([]scenario.Case, error) {
	dir := testenv.WriteFiles(t, map[string]string{
		"s.yaml": text, "a.yaml": pod("a"), "b.yaml": pod("b"), "empty.yaml": "# nothing\n", "more/c.yml": pod("c"), "more/d/d.yaml": pod("d"),
	})
	scenarios, err := Load(filepath.Join(dir, "s.yaml"))
	if err != nil {
		return nil, err
	}
	return Resolve(scenarios, overrides)
}

func deployed(c scenario.Case) []string {
	var ids []string
	for _, object := range c.Steps[0].Deploy {
		if kind := object.Body.GetKind(); kind == "Pod" || kind == "Deployment" || kind == "StatefulSet" {
			ids = append(ids, object.ID())
		}
	}
	return ids
}

func TestAnUnquotedVersionKeepsItsZero(t *testing.T) {
	NewWithT(t).Expect(load(t, valid, Overrides{})).To(HaveExactElements(HaveField("Kubernetes", release.V(1, 30, 3))))
}

// fault is a change to the valid scenario, and the error that it must give.
type fault struct {
	old, replacement, want string
	// inSchema marks a fault that the JSON Schema catches too.
	inSchema bool
}

func faults() []fault {
	return []fault{
		{"cluster:", "clustr:", `s.yaml:4: unknown key "clustr"; did you mean "cluster"?`, true},
		{"violations:", "violation:", `s.yaml:13: unknown key "violation"; did you mean "violations"?`, true},
		{"rule: runAsNonRoot", "rule: runAsNonroot", `s.yaml:15: unknown psa rule "runAsNonroot"; did you mean "runAsNonRoot"?`, true},
		{"rule: runAsNonRoot", "rule: unknown", "s.yaml:15: the rule unknown matches only with a message", true},
		{"rule: runAsNonRoot", "containers: [a]", "s.yaml:14: this entry needs a source and a rule", true},
		{"source: psa", "source: pss", `s.yaml:14: unknown source "pss"; did you mean "psa"?`, true},
		{"runAsNonRoot", "runAsNonRoot\n          containers: []", "s.yaml:14: containers is empty", true},
		{"runAsNonRoot", "runAsNonRoot\n          workload: web", `s.yaml:16: "web" is not a workload`, false},
		{"runAsNonRoot", "runAsNonRoot\n          message: ''", "s.yaml:16: message is empty", false},
		{"expect:", "expect:\n      warnings:", "s.yaml:13: warnings is empty", true},
		{"psa\n          rule: runAsNonRoot", "cis\n          rule: profil", `s.yaml:15: unknown cis rule "profil"; did you mean "profile"?`, false},
		{"source: psa", "source: selinux", `s.yaml:15: unknown selinux rule`, false},
		{"profile: restricted", "profile: restriced", `s.yaml:6: unknown profile "restriced"; did you mean "restricted"?`, true},
		{"profile: restricted", "profile: [baseline, restricted]", "s.yaml:6: the profiles baseline and restricted conflict", false},
		{"profile: restricted", "profile: {a: b}", "s.yaml:6: profile must be a list, not a mapping", true},
		{"profile: restricted", "admissionConfig: absent.yaml", "s.yaml:6: cannot read", false},
		{"profile: restricted", "exemptNamespaces: [App]", `s.yaml:6: "App" is not a valid namespace`, true},
		{"profile: restricted", "rke2: {version: v1.25.5+rke2r1}", "s.yaml:6: RKE2 v1.25.5+rke2r1 does not ship Kubernetes 1.30", false},
		{"1.30", "1.21", "s.yaml:6: the profile restricted does not exist on Kubernetes 1.21", false},
		{"1.30", "1.3", "s.yaml:5: there is no support for Kubernetes 1.3", false},
		{"a.yaml", "absent.yaml", "s.yaml:8: cannot read", false},
		{"a.yaml", "empty.yaml", "empty.yaml: this manifest holds no objects", false},
		{"manifest: a.yaml", "component: fleet-agnt", `s.yaml:8: unknown component "fleet-agnt"; did you mean "fleet-agent"?`, true},
		{"manifest: a.yaml", "component: fleet-agent\n    version: 0.99", "s.yaml:9: fleet-agent 0.99.0 is not known", false},
		{"manifest: a.yaml", "component: fleet-agent\n    values: {debg: true}", `s.yaml:9: unknown key "debg"; did you mean "debug"?`, false},
		{"namespace: app", "component: fleet-agent", "s.yaml:8: this entry has both a manifest and a component", true},
		{"namespace: app", "version: 1.0", "s.yaml:9: a manifest has no version", false},
		{"name: demo", "name: ../demo", `s.yaml:3: "../demo" is not a valid name`, true},
		{"name: one", "summary: one", "s.yaml:11: this case has no name", true},
		{"cases:", "cases:\n  - {name: one, expect: {state: admitted}}", `s.yaml:12: the case on line 11 is also named "one"`, false},
		{"cases:", "cases:\n  - {name: two}", "s.yaml:11: the expectation is empty", true},
		{"cases:", "cases:\n  - {name: two, expect: {}}", "s.yaml:11: the expectation is empty", true},
		{"cases:", "cases:\n  - {name: two, expect: {violations: [], warnings: []}}", "s.yaml:11: the expectation is empty", true},
		{"cases:", "cases:\n  - {name: two, expect: {state: blocked}}", "s.yaml:11: the expectation is empty", true},
		{"cases:", "cases:\n  - {name: two, expect: {state: admit}}", `s.yaml:11: unknown state "admit"; did you mean "admitted"?`, true},
		{"cases:", "cases:\n  - {name: two, expect: {state: admitted, warnings: ['']}}", "s.yaml:11: warnings has an empty entry", true},
		{"cases:", "cases:\n  - {name: two, deploy: [], expect: {state: admitted}}", `s.yaml:11: the case "two" deploys nothing`, false},
		{"cases:", "cases:\n  - {name: two, deploy: [{name: typo, namespace: x}], expect: {state: admitted}}", "s.yaml:11: this entry has no manifest, chart, kustomize or component", false},
		{"expect:", "expect:\n      state: admitted", "s.yaml:13: a case with violations is blocked", false},
		{"gauntlet/v1", "gauntlet/v2", `s.yaml:1: unknown apiVersion "gauntlet/v2"`, true},
		{valid, pod("a"), "s.yaml:1: this is not a scenario", true},
		{valid, "apiVersion: gauntlet/v1\nkind: Scenario\nname: a\ncases: []", "s.yaml:1: this scenario has no cases", true},
	}
}

func TestFaultsNameTheFileTheLineAndTheFix(t *testing.T) {
	for _, fault := range slices.Concat(faults(), stepFaults()) {
		_, err := load(t, strings.Replace(valid, fault.old, fault.replacement, 1), Overrides{})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(fault.want)))
	}
}

func TestAnInheritedFaultIsReportedOnce(t *testing.T) {
	_, err := load(t, strings.Replace(valid, "restricted", "nope", 1)+"  - {name: two, expect: {state: admitted}}\n", Overrides{})
	NewWithT(t).Expect(err).To(MatchError(Not(ContainSubstring("\n"))))
}

func TestInheritance(t *testing.T) {
	g := NewWithT(t)
	cases, err := load(t, `
apiVersion: gauntlet/v1
kind: Scenario
name: demo
cluster: {kubernetes: "1.25", profile: baseline, exemptNamespaces: [a, b]}
deploy:
  - {manifest: a.yaml}
  - {name: agent, component: fleet-agent, version: 0.10.2, namespace: fleet}
cases:
  - {name: inherits, cluster: null, expect: &admitted {state: admitted}}
  - {name: list-replaces, cluster: {exemptNamespaces: [c]}, expect: *admitted}
  - {name: null-removes, cluster: {exemptNamespaces: null}, expect: *admitted}
  - {name: merges-by-name, deploy: [{name: agent, version: 0.16.1}], expect: *admitted}
  - {name: swaps-the-source, deploy: [{name: agent, manifest: b.yaml}], expect: *admitted}
  - {name: unnamed-replace, deploy: [{manifest: more}], expect: *admitted}
  - {name: new-name-adds, deploy: [{name: extra, manifest: b.yaml}], expect: *admitted}
`, Overrides{})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cases).To(HaveEach(And(HaveField("Kubernetes.Minor", 25), HaveField("Profile.Names", []profile.Name{profile.Baseline}))))
	g.Expect(cases[0].Profile.PodSecurity.ExemptNamespaces).To(ConsistOf("a", "b", "kube-system"))
	g.Expect(cases[1].Profile.PodSecurity.ExemptNamespaces).To(ConsistOf("c", "kube-system"))
	g.Expect(cases[2].Profile.PodSecurity.ExemptNamespaces).To(ConsistOf("kube-system"))
	g.Expect(deployed(cases[3])).To(ConsistOf("default/Pod/a", "fleet/Deployment/fleet-agent"))
	g.Expect(deployed(cases[4])).To(ConsistOf("default/Pod/a", "fleet/Pod/b"))
	g.Expect(deployed(cases[5])).To(ConsistOf("fleet/StatefulSet/fleet-agent", "default/Pod/c", "default/Pod/d"))
	g.Expect(deployed(cases[6])).To(ConsistOf("default/Pod/a", "fleet/StatefulSet/fleet-agent", "default/Pod/b"))
}

func TestOverrides(t *testing.T) {
	g := NewWithT(t)
	text := strings.Replace(valid, "cases:", "  - manifest: b.yaml\ncases:", 1)
	cases, err := load(t, text, Overrides{Kubernetes: release.V(1, 25, 3), Profiles: []profile.Name{profile.Baseline}, Namespace: "flag"})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(cases[0]).To(And(HaveField("Kubernetes.Minor", 25), HaveField("Profile.Labels()", []string{"baseline"})))
	g.Expect(deployed(cases[0])).To(ConsistOf("app/Pod/a", "flag/Pod/b"))
}
