package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestEveryKindOfWorkloadIsJudgedOnItsPods(t *testing.T) {
	g := NewWithT(t)
	results := runPassing(t, "kinds.scenario.yaml", scenariofile.Overrides{})
	g.Expect(results["refused"].Exempted).To(BeEmpty())
	for _, name := range []string{"labelled", "exempt"} {
		g.Expect(results[name].Workloads).To(And(HaveLen(8), HaveEach(HaveField("State", result.Admitted))))
		g.Expect(results[name].Exempted).To(And(HaveLen(8), HaveEach(HaveField("Rule", "hostNamespaces"))))
	}
}

func TestPodSecurityPolicyJudgesUpTo124(t *testing.T) {
	g := NewWithT(t)
	results := runPassing(t, "psp.scenario.yaml", scenariofile.Overrides{})
	g.Expect(results["refused"].Violations).To(ContainElement(HaveField("Workload", "app/Pod/w")), "an administrator's right admits no bare pod")
	g.Expect(results["refused"].Exempted).To(BeEmpty())
	g.Expect(results["fleet-agent"].Exempted).To(BeEmpty())
}

func TestDefinitionsGoFirstAndWebhooksAreLeftOut(t *testing.T) {
	g := NewWithT(t)
	options := localOptions(t)
	results := runPlan(t, planOf(t, "operator.scenario.yaml", scenariofile.Overrides{}), options)
	g.Expect(results).To(HaveEach(end(result.Pass, "")))
	g.Expect(clustersStarted(options)).To(HaveLen(1))
	g.Expect(results["second"].Accepted).To(ConsistOf(
		HaveField("Object", "app/Widget/w"), HaveField("Object", "ValidatingWebhookConfiguration/closed")))

	applied, err := os.ReadFile(filepath.Join(options.Artifacts, results["first"].Artifacts, "applied.yaml"))
	g.Expect(string(applied), err).To(And(ContainSubstring("kind: Widget"), ContainSubstring("token: REDACTED"), Not(ContainSubstring("planted-secret"))))
}

// writeScenario makes a scenario that expects each manifest to be admitted, in a case and a namespace of its name.
func writeScenario(t *testing.T, cluster string, manifests map[string]string) string {
	files := map[string]string{"scenario.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\ncluster: " + cluster + "\ncases:\n"}
	for name, text := range manifests {
		files[name+".yaml"] = text
		files["scenario.yaml"] += fmt.Sprintf("  - {name: %[1]s, deploy: [{manifest: %[1]s.yaml, namespace: %[1]s}], expect: {state: admitted}}\n", name)
	}
	return filepath.Join(testenv.WriteFiles(t, files), "scenario.yaml")
}

const containers = "containers: [{name: main, image: registry.example/w:1}]"

func workload(kind, spec, podSpec string) string {
	apiVersion := "apps/v1"
	selector := "selector: {matchLabels: {app: w}}, "
	if kind == "Job" {
		apiVersion = "batch/v1"
		selector = ""
		podSpec += "restartPolicy: Never, "
	}
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: w}, spec: {%s%stemplate: {metadata: {labels: {app: w}}, spec: {%s%s}}}}\n",
		apiVersion, kind, spec, selector, podSpec, containers)
}

func TestAWorkloadThatYieldsNoPodIsNeverAdmitted(t *testing.T) {
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: '1'}}}\n"
	tests := map[string]struct{ manifest, reason string }{
		"gives-up":      {workload("Job", "activeDeadlineSeconds: 1, ", "serviceAccountName: absent, "), `"absent" not found`},
		"no-account":    {workload("StatefulSet", "", "serviceAccountName: absent, "), `serviceaccount "absent" not found`},
		"over-quota":    {quota + workload("Deployment", "replicas: 2, ", ""), "exceeded quota"},
		"misspelt":      {workload("Deployment", "", "securityContex: {}, "), `unknown field "spec.template.spec.securityContex"`},
		"invalid":       {strings.Replace(workload("Deployment", "", ""), "name: main", "name: Main", 1), "Invalid value"},
		"removed-api":   {strings.Replace(workload("Deployment", "", ""), "apps/v1", "apps/v1beta1", 1), "no matches for"},
		"no-workload":   {"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}", "nothing that was deployed makes a pod"},
		"one-of-two":    {workload("Job", "", "") + workload("Deployment", "", "serviceAccountName: absent, "), "one-of-two/Deployment/w: "},
		"bad-neighbour": {"{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}\n" + workload("Job", "", ""), "Widget"},
	}
	manifests := map[string]string{}
	for name, test := range tests {
		manifests[name] = test.manifest
	}
	results := runPlan(t, planOf(t, writeScenario(t, "{kubernetes: '1.30', profile: baseline}", manifests), scenariofile.Overrides{}), localOptions(t))
	for name, test := range tests {
		g := NewWithT(t)
		g.Expect(results[name]).To(end(result.Fail, test.reason), name)
		g.Expect(results[name]).To(And(HaveField("State", result.Stuck), HaveField("Violations", BeEmpty())), name)
		g.Expect(results[name].Reason).NotTo(ContainSubstring("still waiting"), "it must not take a time-out")
	}
}

func TestADormantWorkloadIsJudgedByItsTemplate(t *testing.T) {
	const nowhere = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " +
		"[{matchExpressions: [{key: a, operator: Exists}, {key: a, operator: DoesNotExist}]}]}}}, "
	tests := map[string]struct{ manifest, reason string }{
		"no-node":       {workload("DaemonSet", "", nowhere), "no node meets"},
		"no-replicas":   {workload("Deployment", "replicas: 0, ", ""), "its replicas is 0"},
		"paused":        {workload("Deployment", "paused: true, ", ""), "it is paused"},
		"suspended":     {workload("Job", "suspend: true, ", ""), "suspended"},
		"no-completion": {workload("Job", "completions: 0, ", ""), "completions is 0"},
		"cron-paused": {"{apiVersion: batch/v1, kind: CronJob, metadata: {name: w}, spec: {schedule: '@daily', suspend: true, " +
			"jobTemplate: {spec: {template: {spec: {restartPolicy: Never, " + containers + "}}}}}}", "it is suspended"},
	}
	manifests := map[string]string{}
	for name, test := range tests {
		manifests[name] = test.manifest
		manifests[name+"-host"] = strings.Replace(test.manifest, containers, "hostPID: true, "+containers, 1)
	}
	results := runPlan(t, planOf(t, writeScenario(t, "{kubernetes: '1.30', profile: baseline}", manifests), scenariofile.Overrides{}), localOptions(t))
	for name, test := range tests {
		g := NewWithT(t)
		g.Expect(results[name]).To(And(end(result.Pass, ""), HaveField("Workloads", ConsistOf(HaveField("Reason", ContainSubstring(test.reason))))), name)
		g.Expect(results[name].Modelled).To(ConsistOf(HavePrefix("template:")), name)
		g.Expect(results[name+"-host"]).To(And(end(result.Fail, ""), HaveField("Violations", ConsistOf(HaveField("Rule", "hostNamespaces")))), name)
	}
}

func TestAFieldThatAnOldServerDropsIsReported(t *testing.T) {
	path := writeScenario(t, "{kubernetes: '1.24', profile: baseline}", map[string]string{"app": workload("Job", "", "hostNetwrk: true, hostPID: false, ")})
	NewWithT(t).Expect(runPassing(t, path, scenariofile.Overrides{})["app"].NotChecked).To(
		HaveExactElements(HaveField("Reason", HavePrefix("the server dropped spec.template.spec.hostNetwrk, which"))))
}

// The ReplicaSet's own template is privileged, and it never uses it.
func TestAnAdoptedPodProvesNothingAboutItsOwner(t *testing.T) {
	g := NewWithT(t)
	options := localOptions(t)
	options.Timeouts.Settle = 2 * time.Second
	pod := "{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {app: w}}, spec: {" + containers + "}}\n"
	path := writeScenario(t, "{kubernetes: '1.30', profile: baseline}", map[string]string{"adopts": pod + workload("ReplicaSet", "", "hostPID: true, ")})
	outcome := runPlan(t, planOf(t, path, scenariofile.Overrides{}), options)["adopts"]
	// Which of the two the controller sees first decides whether it tries its template.
	g.Expect(outcome).To(Or(end(result.Fail, "still waiting for its pods after 2s: 0 of 1 pods exist"), end(result.Fail, "was blocked")))
}
