// A Ginkgo suite of your own. Copy this file into your module, and run go test.
package suite_test

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/suites"
)

const hostNetworkDeployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: true
      containers: [{name: web, image: registry.example/web:1}]
`

func TestHardening(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "hardening")
}

var _ = Describe("a baseline cluster", Ordered, func() {
	var cluster *suites.Cluster

	BeforeAll(func() {
		// The cluster stops with its context, so it must not get that of this node.
		var err error
		cluster, err = suites.Start(context.Background(), suites.Options{Kubernetes: "1.34", Profiles: []string{"baseline"}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(cluster.Close)
	})

	AfterEach(func(ctx context.Context) {
		Expect(cluster.Reset(ctx)).To(Succeed())
	})

	It("refuses the pods of a Deployment on the host's network", func(ctx context.Context) {
		Expect(cluster.Deploy(ctx, suites.Workload{Manifest: hostNetworkDeployment, Namespace: "app"})).
			To(suites.BeBlockedBy(suites.Violation{Source: "psa", Rule: "hostNamespaces"}))

		var pods corev1.PodList
		Expect(cluster.Client().Resources("app").List(ctx, &pods)).To(Succeed())
		Expect(pods.Items).To(BeEmpty())
	})
})
