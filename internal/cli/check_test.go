package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// deployment has a container "app" on its twelfth line. The pod's other fields are written in flow style.
func deployment(name, fields string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: %s
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      <<: {%s}
      containers:
        - name: app
          image: gauntlet.invalid/toolbox:root
`, name, fields)
}

func compliant(name string) string {
	return deployment(name, "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}") +
		"          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}\n"
}

func (w workplace) runWith(input string, arguments ...string) finished {
	command := w.command(arguments...)
	command.Stdin = strings.NewReader(input)
	return w.finish(command)
}

func resultOf(id string, matchers ...OmegaMatcher) OmegaMatcher {
	return And(append([]OmegaMatcher{HaveField("ID", id)}, matchers...)...)
}

func notChecked(object string) OmegaMatcher {
	return HaveField("NotChecked", ContainElement(HaveField("Object", object)))
}

func TestCheckFindsEachKindOfInputAndItsLines(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"repo/my manifests/web.yaml": "# Two lines\n# of comment.\n" + deployment("web", ""),
		"repo/my manifests/dns.yaml": strings.Replace(deployment("dns", ""), "name: dns", "name: dns\n  namespace: kube-system", 1),
		"repo/settings.yaml":         "colour: green\n",
		"repo/chart/Chart.yaml":      "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
		"repo/chart/templates/a.yaml": "{{- if .Values.hook }}\n" + strings.Replace(deployment("shop", ""), "shop", "{{ .Release.Name }}", 1) + "{{- end }}\n" +
			"---\napiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor\nmetadata: {name: shop}\n",
		"repo/needy/Chart.yaml":        "apiVersion: v2\nname: needy\nversion: 1.0.0\n",
		"repo/needy/templates/a.yaml":  `{{ required "name the host" .Values.host }}`,
		"repo/base/kustomization.yaml": "namePrefix: x-\nresources: [db.yaml]\n",
		"repo/base/db.yaml":            deployment("db", ""),
		"repo/base/unused.yaml":        deployment("unused", ""),
	})
	finished := w.run("check", "repo", "-n", "app", "--set", "hook=true", "--annotations", "-o", "json")
	w.Expect(finished).To(And(HaveField("Status", 1), HaveField("Stdout", MatchJSON(w.read("artifacts", "results.json")))))
	w.Expect(w.results()).To(ConsistOf(
		resultOf("check/repo", HaveField("Violations", HaveLen(4)), HaveField("Exempted", HaveEach(HaveField("Workload", "kube-system/Deployment/dns"))),
			hasGaps(), notChecked("whether admitted pods run")),
		resultOf("check/repo-base-unused.yaml", hasGaps("repo/base/unused.yaml")),
		resultOf("check/repo-base", HaveField("Violations", HaveEach(HaveField("Workload", "app/Deployment/x-db")))),
		resultOf("check/repo-chart", HaveField("Violations", HaveLen(4)), notChecked("ServiceMonitor.monitoring.coreos.com")),
		resultOf("check/repo-needy", HaveField("Verdict", result.Error), HaveField("Gaps", ConsistOf(HaveField("Reason", ContainSubstring("name the host"))))),
	))
	for _, annotation := range []string{
		"::error file=repo/my manifests/web.yaml,line=14,title=psa/runAsNonRoot::", "::notice file=repo/my manifests/dns.yaml,line=13,",
		"::error file=repo/chart/templates/a.yaml,line=13,", "::error file=repo/base/db.yaml,line=12,",
	} {
		w.Expect(finished.Stderr).To(ContainSubstring("\n" + annotation))
	}
	w.Expect(strings.Join(strings.Fields(w.read("artifacts", artifacts.SARIFFile)), "")).To(And(
		ContainSubstring(`{"artifactLocation":{"uri":"repo/my%20manifests/web.yaml"},"region":{"startLine":14,"startColumn":1,"endLine":14,"endColumn":20}}`),
		ContainSubstring(`"executionSuccessful":false`)))
}

func TestCheckPassesOnlyWhatWasAdmitted(t *testing.T) {
	w := newWorkplace(t, map[string]string{
		"typo.yaml": strings.Replace(compliant("typo"), "apps/v1", "app/v1", 1), "map.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}",
	})
	w.Expect(w.runWith(compliant("web"), "check", "-", "--kubernetes", "1.30,1.34")).To(ends(0, "2 passed"))
	w.Expect(w.results()).To(HaveExactElements(HaveField("ID", "check/stdin@1.30-restricted"), HaveField("Kubernetes", "1.34.3")))
	w.Expect(w.runWith(compliant("web"), "check", "-", "typo.yaml")).To(ends(2, "did you mean apiVersion: apps/v1?"))
	w.Expect(w.run("check", "map.yaml")).To(ends(3, "it has no Pod"))
	for arguments, text := range map[string]string{
		"-":                                      "stdin: this manifest holds no objects",
		"absent":                                 "absent: no such file",
		"map.yaml --set a=b":                     "are for a chart",
		"map.yaml --profile baseline,restricted": "repeat --profile",
		"map.yaml --kubernetes 1.30,":            "empty value",
		"map.yaml --keep-pods":                   "add --fix",
	} {
		w.Expect(w.run(append([]string{"check"}, strings.Fields(arguments)...)...)).To(ends(2, text))
	}
}

func TestCheckLetsNoPodSlipBy(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: %s\n  annotations: {helm.sh/hook: %s}\nspec: {hostPID: true, containers: [{name: a, image: a}]}\n"
	w := newWorkplace(t, map[string]string{
		"bare.yaml":                fmt.Sprintf(pod, "bare", "none"),
		"upgrade/Chart.yaml":       "apiVersion: v2\nname: a\nversion: 1.0.0\n",
		"upgrade/templates/a.yaml": fmt.Sprintf(pod, "migrate", "pre-upgrade"),
		"test/Chart.yaml":          "apiVersion: v2\nname: a\nversion: 1.0.0\n",
		"test/templates/a.yaml":    fmt.Sprintf(pod, "smoke", "test") + "---\n" + deployment("web", ""),
	})
	w.Expect(w.run("check", ".", "--profile", "openshift-4", "--kubernetes", "1.30", "-n", "app", "--strict", "--annotations")).To(
		ends(1, "::error file=test/templates/a.yaml,line=2,title=scc/hostPID::"))
	refused := HaveField("Violations", ContainElement(HaveField("Source", violation.SCC)))
	w.Expect(w.results()).To(ConsistOf(
		And(refused, HaveField("Workloads", ConsistOf(HaveField("Workload", "app/Pod/bare")))),
		resultOf("check/upgrade", refused), resultOf("check/test", violates("scc/hostPID", "app/Pod/smoke")),
	))
}

func TestAFixIsTheLeastAndWorksAsAKustomization(t *testing.T) {
	inNamespace := func(name, fields string) string {
		return strings.Replace(deployment(name, fields), "name: "+name, "name: "+name+"\n  namespace: "+name, 1) + "---\n"
	}
	w := newWorkplace(t, map[string]string{
		"all.yaml": inNamespace("plain", "securityContext: {runAsUser: 0}, initContainers: [{name: z, image: z}, {name: a, image: a}]") +
			inNamespace("share", "volumes: [{name: v, nfs: {server: a, path: /}}]") + inNamespace("host", "hostNetwork: true") + deployment("placed", ""),
	})
	w.Expect(w.run("check", "all.yaml", "-n", "app", "--fix", "--kubernetes", "1.30", "--profile", "restricted,openshift-4")).To(ends(1, "admitted on local"))
	w.Expect(w.results()).To(ConsistOf(And(HaveField("Verdict", result.Fail), HaveField("Fix.Verdict", result.Pass), HaveField("Fix.State", result.Admitted))))
	results, _ := w.results()
	var summaries []string
	for _, change := range results[0].Fix.Changes {
		summaries = append(summaries, change.Object+": "+change.Summary)
	}
	w.Expect(summaries).To(ContainElements(
		HavePrefix("plain/Deployment/plain: name no uid"), "Namespace/host: label it pod-security.kubernetes.io/enforce=privileged",
		"Namespace/share: label it pod-security.kubernetes.io/enforce=baseline", HaveSuffix("use the SCC hostnetwork-v2"), HaveSuffix("use the SCC hostmount-anyuid"),
	))
	files := results[0].Fix.Files
	w.Expect(os.WriteFile(w.path("kustomization.yaml"), fmt.Appendf(nil, "resources: [all.yaml, %s]\npatches: [{path: %s}]\n", files[1], files[0]), 0o600)).To(Succeed())
	w.Expect(w.run("check", "kustomization.yaml", "--kubernetes", "1.30", "--profile", "restricted,openshift-4", "--artifacts", "second")).To(ends(0, "1 passed"))
}

func TestCheckOfTheCorpus(t *testing.T) {
	w := newWorkplace(t, nil)
	corpus := testenv.Shared(t, "corpus")
	finished := w.run("check", filepath.Join(corpus, "workloads"), filepath.Join(corpus, "rancher-webhook"), "--kubernetes", "1.30")
	w.Expect(finished.Status).To(Equal(1), finished.Stderr)
	w.Expect(w.results()).To(ContainElements(
		resultOf("check/workloads-cert-manager-v1.21.1-chart", HaveField("Verdict", result.Pass)),
		resultOf("check/workloads-flannel-v0.28.9", HaveField("Verdict", result.Pass), HaveField("Exempted", ContainElement(HaveField("Rule", "hostNamespaces")))),
		resultOf("check/workloads-ingress-nginx-controller-v1.15.1-kind.yaml", HaveField("Violations", ConsistOf(HaveField("Rule", "hostPorts")))),
		resultOf("check/rancher-webhook-v0.5.2-chart", HaveField("Locations", ContainElement(HaveField("File", HaveSuffix("chart/templates/deployment.yaml"))))),
	))
}

func TestEveryOneOfManyRefusalsIsSeen(t *testing.T) {
	w := newWorkplace(t, nil)
	documents := []string{compliant("last")}
	for i := range 120 {
		documents = slices.Insert(documents, 0, deployment(fmt.Sprint("web-", i), ""))
	}
	w.Expect(w.runWith(strings.Join(documents, "---\n"), "check", "-")).To(ends(1, "expected admitted, but was blocked; 480 unexpected violations"))
	w.Expect(w.results()).To(ConsistOf(HaveField("Workloads", HaveLen(121))))
}
