package scenariofile

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

func stepFaults() []fault {
	step := func(text, want string, inSchema bool) fault {
		return fault{"    expect:", "    steps: [" + text + "]\n    expect:", "s.yaml:12: " + want, inSchema}
	}
	const pod = "object: app/Pod/a"
	return []fault{
		step("{}", "this step is empty", true),
		step("{delete: {"+pod+"}, expect: }", "the expectation is empty", true),
		step("{probe: {"+pod+", http: {port: 1, status: }}}", "status is empty", true),
		step("{prob: {}}", `unknown key "prob"; did you mean "probe"?`, true),
		step("{probe: }", "probe is empty", true),
		step("{delete: {"+pod+"}, patch: {"+pod+", with: {a: b}}}", "this step has both delete and patch", true),
		step("{delete: {object: a}}", `"a" does not name an object`, true),
		step("{patch: {"+pod+"}}", "a patch needs with", true),
		step("{probe: {"+pod+"}}", "a probe needs one of", true),
		step("{probe: {"+pod+", field: .a}}", "this probe could not fail", true),
		step("{probe: {"+pod+", field: .a, contains: ''}}", "contains is empty", false),
		step("{probe: {"+pod+", field: '.a[', equals: b}}", "not a JSONPath", false),
		step("{probe: {"+pod+", log: a, contains: b}}", "contains does not go with log", false),
		step("{probe: {"+pod+", log: a, exec: [b]}}", "exec does not go with log", true),
		step("{probe: {"+pod+", exec: []}}", "exec is empty", true),
		step("{probe: {"+pod+", http: {path: /}}}", "http needs the pod's port", true),
		step("{probe: {"+pod+", log: a, timeout: soon}}", `"soon" is not a time`, false),
		step("{reconfigure: {kubernetes: '1.31'}}", `unknown key "kubernetes"`, true),
		step("{reconfigure: {profile: cis}}", "the profile cis cannot be added", false),
		step("{name: a}", "this step is empty", true),
		step("{probe: {"+pod+", log: a, matches: '('}}", "error parsing regexp", false),
		step("{probe: {"+pod+", http: {port: 80, from: team}}}", "from is for a request through a Service", false),
		step("{assert: {has: {a: b}}}", "assert needs either object", true),
		step("{assert: {"+pod+", selector: a=b}}", "selector and count are about several objects", true),
		step("{assert: {"+pod+", has: {}}}", "has is empty", true),
		step("{assert: {"+pod+", has: [a]}}", "has must be a part of the object", true),
		step("{assert: {"+pod+", cel: 'objekt.a'}}", "the expression is wrong at column 1: undeclared reference to 'objekt'", false),
		step("{assert: {"+pod+", cel: 'size(object.a)'}}", "the expression gives a value of the type int", false),
		step("{assert: {objects: app/Pod/a}}", `"app/Pod/a" does not name a kind`, true),
		step("{assert: {objects: app/Pod, selector: 'a in b'}}", "unable to parse requirement", false),
		step("{assert: {objects: app/Pod, count: 0}}", `"0" is not a number from 1`, true),
		step("{absent: {objects: app/Pod, count: 1}}", "count does not go with absent", true),
		step("{absent: {objects: app/DaemonSet, has: {spec: {hostNetwork: true}}}}", `this is no part of a DaemonSet: unknown field "spec.hostNetwork"`, false),
		step("{helmTest: web}", `no release "web" is installed`, false),
		step("{rollback: {revision: 1}}", "a rollback needs the name of a release", true),
		step("{expect: {}}", "the expectation is empty", true),
		{"cases:", "cases:\n  - {name: two, steps: [{delete: {" + pod + "}}]}", "s.yaml:11: the expectation is empty", false},
		{"profile: restricted", "nodes: 0", `s.yaml:6: "0" is not a number from 1 to 16`, true},
		{"profile: restricted", "node: {sysctls: {kernel.panik: 0}}", `s.yaml:6: unknown sysctl "kernel.panik"; did you mean "kernel.panic"?`, false},
		{"profile: restricted", "node: {sysctls: {kernel.panic: 'a; b'}}", "s.yaml:6: kernel.panic must be a whole number", false},
		{"cases:", "standIns: [{image: a}]\ncases:", "s.yaml:10: a stand-in needs", true},
		{"manifest: a.yaml\n    namespace: app", "{component: gatekeeper, version: 3.20.0}", "s.yaml:8: the checksum of Gatekeeper v3.20.0 is not known", false},
	}
}

func TestSteps(t *testing.T) {
	g := NewWithT(t)
	cases, err := load(t, `
apiVersion: gauntlet/v1
kind: Scenario
name: demo
cluster: {kubernetes: "1.30", profile: baseline}
deploy: [{name: agent, component: fleet-agent, version: 0.10.2, namespace: fleet}, {manifest: a.yaml}]
cases:
  - name: one
    steps:
      - deploy: [{name: agent, version: 0.16.1}]
      - reconfigure: {profile: restricted}
      - reconfigure: {exemptNamespaces: [fleet]}
        expect: {state: admitted}
      - patch: {object: fleet/Deployment/fleet-agent, with: {spec: {replicas: 2, paused: no, a: "2", b: 1.30.1, c: null, d: []}}}
      - probe: {object: Namespace/fleet, field: metadata.name, equals: ""}
`, Overrides{})
	g.Expect(err).NotTo(HaveOccurred())
	steps := cases[0].Steps
	g.Expect(steps).To(HaveExactElements(
		HaveField("Action()", "deploy"), HaveField("Action()", "deploy"), HaveField("Action()", "reconfigure"),
		HaveField("Expect.State", result.Admitted), HaveField("Action()", "patch"), HaveField("Probe.Field", "{.metadata.name}"),
	))
	g.Expect(deployed(scenario.Case{Steps: steps[1:]})).To(ConsistOf("fleet/Deployment/fleet-agent"))
	g.Expect(steps[3].Reconfigure.PodSecurity).To(And(
		HaveField("Enforce.String()", "restricted:latest"), HaveField("ExemptNamespaces", ContainElement("fleet"))))
	g.Expect([]byte(steps[4].Patch.Content)).To(MatchJSON(`{"spec": {"replicas": 2, "paused": false, "a": "2", "b": "1.30.1", "c": null, "d": []}}`))
	g.Expect(steps[5].Probe.Equals).To(HaveValue(BeEmpty()))
}

func TestAManifestThatCannotBeHadIsASkipOnlyOffline(t *testing.T) {
	text := strings.Replace(valid, "manifest: a.yaml\n    namespace: app", "component: gatekeeper", 1)
	for verdict, cause := range map[result.Verdict]error{
		result.Skip: fmt.Errorf("it is %w", asset.ErrUnavailable), result.Error: errors.New("the server answered 502"),
	} {
		NewWithT(t).Expect(load(t, text, Overrides{Fetch: func(asset.File) ([]byte, error) { return nil, cause }})).To(
			HaveExactElements(HaveField("Unrunnable", &scenario.Unrunnable{Verdict: verdict, Reason: cause.Error()})))
	}
}
