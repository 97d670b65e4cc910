package account

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

const (
	pod  = "{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {app: p}}, spec: {containers: [{name: a, image: a}]}}\n---\n"
	spec = "spec: {template: {spec: {containers: [{name: a, image: a}]}}}"
)

func webhook(fields string) string {
	return "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w}, webhooks: [{name: a.example.com, " + fields + "}]}\n---\n"
}

func rules(resource, operation string) string {
	return "rules: [{apiGroups: ['*'], apiVersions: ['*'], resources: [" + resource + "], operations: [" + operation + "]}]"
}

func kyverno(kind string) string {
	return "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: k}, spec: {rules: [{name: r, match: {any: [{resources: {kinds: [" + kind +
		"]}}]}, validate: {pattern: {}}}]}}"
}

func TestWhatIsAGapOnceEveryPodIsJudged(t *testing.T) {
	const (
		rollout = "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, "
		service = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {selector: {app: p}}}"
	)
	for input, reason := range map[string]string{
		"{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: m}}": "",
		"{apiVersion: monitoring.coreos.com/v1, kind: Prometheus, metadata: {name: m}}":     "which pods its operator makes",
		"{apiVersion: example.com/v1, kind: Widget, metadata: {name: m}, " + spec + "}":     "what else its operator makes",
		rollout + spec + "}":                                                                              "",
		rollout + "spec: {workloadRef: {name: absent}}}":                                                  "not in the input",
		rollout + spec + "}\n---\n" + rollout + "replicas: 2, " + spec + "}":                              "replaced by another of the same name",
		webhook(rules("pods", "CREATE")):                                                                  "applies to app/Pod/p",
		webhook(rules("'*'", "'*'")):                                                                      "applies to app/Pod/p",
		webhook(rules("pods", "CREATE")) + webhook(rules("services", "CREATE")):                           "replaced by another of the same name",
		webhook(rules("services", "CREATE")):                                                              "",
		webhook(rules("pods", "DELETE")):                                                                  "",
		webhook(rules("pods", "CREATE") + ", objectSelector: {matchLabels: {app: other}}"):                "",
		webhook(rules("pods", "CREATE")+", clientConfig: {service: {name: s, namespace: app}}") + service: "",
		kyverno("Pod"):     "applies to app/Pod/p",
		kyverno("Ingress"): "",
	} {
		g := NewWithT(t)
		objects, err := manifest.Read("in.yaml", []byte(pod+input))
		g.Expect(err).NotTo(HaveOccurred())
		coverage := NewCoverage(nil)
		coverage.Objects, err = manifest.Combine(manifest.Bundle{Objects: objects, Namespace: "app"})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(coverage.Gaps()).To(ContainElement(HaveField("Object", "app/Pod/p")), "nothing is judged until the run says so")
		for _, workload := range coverage.Workloads(coverage.Objects) {
			coverage.Judged[workload.ID()] = true
		}
		if reason == "" {
			g.Expect(coverage.Gaps()).To(BeEmpty(), input)
		} else {
			g.Expect(coverage.Gaps()).To(ConsistOf(HaveField("Reason", ContainSubstring(reason))), input)
		}
	}
}
