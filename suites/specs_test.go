package suites_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

// deploymentWith returns a Deployment whose pod meets the level baseline, unless the added fields break it.
func deploymentWith(podFields string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {` + podFields + ` containers: [{name: web, image: registry.example/web:1}]}}}}`
}

// describePodSecurity has the built-in specs that take more than a scenario can say.
func describePodSecurity() {
	Describe("Pod Security at baseline", Ordered, ContinueOnFailure, Label("local", "provider:local", "kubernetes:1.34", "profile:baseline"), func() {
		var cluster *suites.Cluster
		hostNamespaces := suites.Violation{Source: "psa", Rule: "hostNamespaces"}

		BeforeAll(func() {
			var err error
			cluster, err = suites.Start(context.Background(), suites.Options{Kubernetes: "1.34", Profiles: []string{"baseline"}})
			Expect(err).NotTo(HaveOccurred())
			DeferCleanup(cluster.Close)
		})
		AfterEach(func(ctx context.Context) { Expect(cluster.Reset(ctx)).To(Succeed()) })

		It("refuses each thing that the level forbids, by its own rule", func(ctx context.Context) {
			for i, rule := range psa.Rules() {
				// A process of a Windows host also needs the host's network, which is another rule.
				if rule.IsRestricted || rule.ID == "windowsHostProcess" {
					continue
				}
				broken := []suites.Violation{{Source: "psa", Rule: rule.ID}}
				pod := specimen.New(broken, "registry.example/web:1")
				psa.Provoke(pod, broken, false, "")
				manifest, err := json.Marshal(corev1.Pod{
					TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("pod-", i)}, Spec: pod.Finish().Spec,
				})
				Expect(err).NotTo(HaveOccurred())
				Expect(cluster.Deploy(ctx, suites.Workload{Manifest: string(manifest), Namespace: "app"})).To(suites.BeBlockedBy(broken...))
			}
		})

		It("follows a label that an administrator puts on a namespace, and shows the exemption", func(ctx context.Context) {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "agents", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "privileged"}}}
			Expect(cluster.Client().Resources().Create(ctx, namespace)).To(Succeed())
			Expect(cluster.Deploy(ctx, suites.Workload{Manifest: deploymentWith("hostPID: true,"), Namespace: "agents"})).
				To(And(suites.BeAdmitted(), HaveField("Exempted", ConsistOf(HaveField("Rule", "hostNamespaces")))))
			Expect(cluster.Deploy(ctx, suites.Workload{Manifest: deploymentWith("hostPID: true,"), Namespace: "app"})).To(suites.BeBlockedBy(hostNamespaces))
		})

		It("judges a chart with the values that it is given", func(ctx context.Context) {
			chart := suites.Workload{Path: filepath.Join("testdata", "chart"), Namespace: "app"}
			outcome, err := cluster.Deploy(ctx, chart)
			Expect(outcome, err).To(And(suites.Pass(), suites.BeAdmitted()))
			Expect(suites.BeReady().Match(outcome)).Error().To(MatchError(ContainSubstring("admitted and not run")))
			Expect(cluster.Reset(ctx)).To(Succeed())
			chart.Set = []string{"hostNetwork=true"}
			Expect(cluster.Deploy(ctx, chart)).To(suites.BeBlockedBy(hostNamespaces))
		})

		It("holds a workload to the webhook of an earlier call, until the cluster is reset", func(ctx context.Context) {
			const webhook = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: corp}, webhooks: [{
  name: pods.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: corp, namespace: corp}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`
			web := suites.Workload{Manifest: deploymentWith(""), Namespace: "app"}
			Expect(cluster.Deploy(ctx, suites.Workload{Manifest: webhook})).To(HaveField("Inert", true))
			Expect(cluster.Deploy(ctx, web)).To(HaveField("Gaps", ConsistOf(HaveField("Accept", "ValidatingWebhookConfiguration/corp"))))
			Expect(cluster.Reset(ctx)).To(Succeed())
			Expect(cluster.Deploy(ctx, web)).To(suites.BeAdmitted())
		})

		It("passes nothing that it has not judged", func(ctx context.Context) {
			unknown := suites.Workload{Manifest: "---\n" + deploymentWith("") + "\n---\n{apiVersion: example.com/v1, kind: Database, metadata: {name: db}}", Namespace: "app"}
			outcome, err := cluster.Deploy(ctx, unknown)
			Expect(err).NotTo(HaveOccurred())
			Expect(suites.BeAdmitted().Match(outcome)).Error().To(MatchError(ContainSubstring("nothing judged app/Database/db")))

			outcome, err = cluster.Deploy(ctx, suites.Workload{Manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}", Namespace: "app"})
			Expect(err).NotTo(HaveOccurred())
			Expect(suites.Pass().Match(outcome)).Error().To(MatchError(ContainSubstring("it has no Pod")))
		})
	})
}
