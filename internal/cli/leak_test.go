package cli

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func (w workplace) expectNowhere(marker string, run finished) {
	written := testenv.ReadFiles(w.t, w.path("artifacts"))
	written["the output"] = run.Stdout + run.Stderr
	for name, content := range written {
		w.Expect(regexp.MustCompile(".*"+marker+".*").FindString(content)).To(BeEmpty(), name)
	}
}

func TestTheKnownLeaksAreClosed(t *testing.T) {
	for fault, lines := range map[string][]string{
		"repro-leaks-tokens": {"repro t2.txt", "triage t2.txt -o json"},
		"secrets-in-applied": {"check c1 -f vals.yaml", "check c1 --set b=PLANTenvonly2222"},
		"secret-shapes":      {"check lower.yaml", "check misindent.yaml", "check template.yaml"},
	} {
		w := inFault(t, fault)
		w.put("artifacts/mine", "")
		for _, line := range lines {
			run := w.runLine(line)
			w.Expect(run.Stdout+run.Stderr).NotTo(ContainSubstring("no such file"), line)
			w.expectNowhere("PLANT", run)
		}
	}
}

func TestNoErrorQuotesAValue(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"web.yaml": compliant("web"), "star.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {p: *PLANT}}",
		"k/web.yaml": compliant("web"), "k/kustomization.yaml": `{resources: [web.yaml], patches: [{patch: "- {op: add, path: /a, value: PLANT}"}]}`,
		"s.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cases: [{name: c, expect: {state: admitted}, deploy: [{manifest: web.yaml, " +
			"patches: [{object: Deployment/web, with: {spec: {template: {spec: {containers: [{args: [PLANT]}]}}}}}]}]}]}",
		"c/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}", "c/templates/a.yaml": `a: {{ .Values.p }}{{ with .Values.q }}{{ fail . }}{{ end }}`,
	})
	for _, line := range []string{"check star.yaml", "check k", "lint s.yaml", "check c --set p=*PLANT", "check c --set p=a,PLANT", "check c --set q=plantedword", "check c --set q=PLANT"} {
		run := w.runLine(line)
		w.Expect(run.Status).To(Equal(2), line)
		w.Expect(strings.ToUpper(run.Stderr)).NotTo(ContainSubstring("PLANT"), line)
	}
}

func TestFullEvidenceHasAllButSecrets(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/templates/web.yaml": deployment("web", "") + "          args: [{{ .Values.level }}]\n---\n" +
			"{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: '{{ .Values.password }}'}}",
	})
	run := w.runLine("check chart --set level=debug-2,password=PLANTED --evidence full")
	w.Expect(run).To(ends(1, "--set=level=debug-2,password=REDACTED"))
	w.Expect(w.read("artifacts", "cases", "check", "chart", "applied.yaml")).To(ContainSubstring("- debug-2"))
	w.expectNowhere("PLANT", run)
	w.Expect(w.runLine("check chart --set level=debug-2,password=REDACTED")).To(ends(2, "--set password=REDACTED: the value was left out"))
}

// markedChart has a V wherever a value of any text can stand. The policy, the server and the last template each quote some of them.
const markedChart = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, annotations: {a: V, name: V}},
  spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}, annotations: {image: V}}, spec: {
    tolerations: [{key: a, value: "", operator: Exists}], volumes: [{name: v, csi: {driver: d, volumeAttributes: {name: V}}}],
    containers: [{name: a, image: a, command: [sh, V], args: [V, V], workingDir: V, env: [{name: A, value: V}],
      lifecycle: {preStop: {exec: {command: [sh, -c, V]}}}, livenessProbe: {httpGet: {port: 80, path: V, httpHeaders: [{name: A, value: V}]}}}]}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {name: V, image: V, securityContext: V}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, annotations: {a: V}}, stringData: {a: V}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {name: V, type: V, users: [{name: V, nested: {kind: Secret, stringData: {a: V}}}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {helm.sh/hook: test}}, spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: a, image: a, env: [{name: A, value: V}]}]}}}}
{{- if eq .Values.fault 1.0 }}
---
{apiVersion: v1, kind: Service, metadata: {name: s, labels: {a: V}}, spec: {type: ExternalName, externalName: V}}
{{- else if eq .Values.fault 2.0 }}{{ fail (print "wrong: " .Values.v0 " " .Values.v1 " " .Values.v2) }}{{ end }}`

const quotingPolicy = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: app}}},
  validations: [{expression: "false", messageExpression: "'no ' + object.spec.containers[0].env[0].value"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: p}, spec: {policyName: p, validationActions: [Deny]}}`

func TestNoFreeTextOfAChartIsWritten(t *testing.T) {
	for seed := range 3 {
		random := rand.New(rand.NewPCG(16, uint64(seed)))
		// Each value comes from the chart's own, from a file, or from the command line.
		sources := []map[string]string{{}, {}, {}}
		count := 0
		template := regexp.MustCompile(`\bV\b`).ReplaceAllStringFunc(markedChart, func(string) string {
			name := fmt.Sprint("v", count)
			source := random.IntN(len(sources))
			forms := []string{"PLANT%d-x", "--password=PLANT%d", "postgres://me:PLANT%d@db/x?a=<b>&c", `say "PLANT%d" twice`, "é PLANT%d: y"}
			sources[source][name] = fmt.Sprintf(forms[random.IntN(len(forms))], count)
			count++
			return "{{ toJson .Values." + name + " }} "
		})
		own, ownErr := json.Marshal(sources[0])
		given, givenErr := json.Marshal(sources[1])
		w := newWorkplace(t, map[string]string{
			"chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "chart/values.yaml": string(own), "chart/templates/a.yaml": "---\n" + template,
			"values.json": string(given), "fault.yaml": fmt.Sprint("fault: ", seed), "policy.yaml": quotingPolicy, "artifacts/mine": "",
		})
		w.Expect([]error{ownErr, givenErr}).To(HaveEach(BeNil()))
		arguments := strings.Fields("check chart policy.yaml -n app --profile baseline -f values.json -f fault.yaml --annotations")
		for name, value := range sources[2] {
			arguments = append(arguments, "--set", name+"="+value)
		}
		run := w.run(arguments...)
		w.Expect(run).To([]OmegaMatcher{ends(1, "denied request: no REDACTED"), ends(1, `Invalid value: "REDACTED"`), ends(2, "wrong: REDACTED REDACTED")}[seed])
		w.runLine("report artifacts")
		w.expectNowhere("PLANT", run)
	}
}

func TestAFilesNameGivesNoCommand(t *testing.T) {
	const name = "a\n::error::x\n  ::stop-commands::y ##[error]\x1b[2J\u009b2J"
	w := newWorkplace(t, map[string]string{"in/" + name + ".yaml": deployment("web", ""), "in/" + name + ".zip": "", name: "open /a: read-only file system"})
	for _, arguments := range [][]string{
		{"check", "in"}, {"check", "in", "-o", "json"}, {"report", "artifacts"}, {"diff", "artifacts", name}, {"check", name + "?"}, {"triage", name}, {"lint", name}, {name},
	} {
		run := w.run(arguments...)
		w.Expect(run.Stdout+run.Stderr).To(And(ContainSubstring("stop-commands"), Not(MatchRegexp(`(?m)^\s*::|##\[|\x1b|\x{9b}`))), arguments[0])
	}
	w.Expect(w.results()).To(ContainElement(HaveField("Gaps", ConsistOf(HaveField("File", "in/"+name+".zip")))), "JSON has the name as it is")
}

func TestAGrantGoesToAnAccountOfItsOwn(t *testing.T) {
	w := newWorkplace(t, nil)
	w.Expect(w.run("check", testenv.Shared(t, "charts", "neuvector"), "-n", "app", "--profile", "openshift-4", "--fix")).To(ends(1, "admitted on local"))
	results, _ := w.results()
	grants := 0
	for _, change := range results[0].Fix.Changes {
		if change.Kind == result.Grant {
			grants++
			w.Expect(string(change.Patch)).To(ContainSubstring(`"serviceAccountName": "neuvector-`))
			w.Expect(fmt.Sprintf("%s", change.Objects)).NotTo(ContainSubstring(`"name": "default"`))
		}
	}
	w.Expect(grants).NotTo(BeZero())

	w.Expect(w.run("check", testenv.Shared(t, "charts", "prometheus"), "-n", "app", "--fix")).To(ends(1, "It also frees app/Deployment/prometheus-kube-state-metrics, "))
}

func TestASetNumberReachesTheTemplatesAsHelmGivesIt(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"c/Chart.yaml":       "{apiVersion: v2, name: c, version: 1.0.0}",
		"c/templates/a.yaml": `{{ fail (print "kinds " (kindOf .Values.n) " " (kindOf .Values.m)) }}`,
		"values.yaml":        "m: 12345678",
	})
	w.Expect(w.runLine("check c -f values.yaml --set n=12345678")).To(ends(2, "kinds int64 float64"))
}

func TestAPodThatAnOperatorMakesGetsNoGrant(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"web.yaml": compliant("web"),
		"rollout.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: agent}, " +
			"spec: {template: {spec: {hostPID: true, containers: [{name: a, image: a}]}}}}",
	})
	w.Expect(w.runLine("check web.yaml rollout.yaml -n app --profile openshift-4 --fix")).To(ends(1, "app/Rollout/agent needs a grant, and cannot be given an account of its own"))
}

func TestTheLogsOfAKeptClusterAreMaskedAsTheyGrow(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"web.yaml": compliant("web") + "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: PLANTED-1}}",
		"s.yaml":   "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cases: [{name: c, expect: {state: admitted}, deploy: [{manifest: web.yaml, namespace: app}]}]}",
	})
	w.keep(t, "run", "s.yaml", "--keep")
	log, err := os.OpenFile(w.path("artifacts", "cases", "s", "c", "kube-apiserver.log"), os.O_WRONLY|os.O_APPEND, 0)
	w.Expect(err).NotTo(HaveOccurred())
	defer log.Close()
	w.Expect(log.WriteString("a late line with PLANTED-1\n")).Error().NotTo(HaveOccurred())
	w.Eventually(w.read, patience).WithArguments("artifacts", "cases", "s", "c", "kube-apiserver.log").Should(ContainSubstring("a late line with REDACTED"))
}

func TestAJobIsGivenOnlyWhatItsScenariosName(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"m.yaml": "{apiVersion: gauntlet/v1, kind: Matrix, name: m, scenarios: [s.yaml]}",
		"s.yaml": "{apiVersion: gauntlet/v1, kind: Scenario, name: s, cases: [{name: c, expect: {state: admitted}, deploy: [{kustomize: overlay}]}]}",

		"overlay/kustomization.yaml": "resources: [../base]",
		"base/kustomization.yaml":    "resources: [web.yaml]",
		"base/web.yaml":              compliant("web"),
		"passwords.txt":              "PLANTED",
		"web/key.pem":                "PLANTED",
	})
	run := w.runLine("matrix m.yaml --emit job --shards 1 --image gauntlet")
	w.Expect(run).To(ends(0, "base/web.yaml"))
	w.Expect(run.Stdout).NotTo(MatchRegexp("passwords.txt|key.pem"))
}
