// A Ginkgo suite of your own. Copy this file into your module, and run go test.
package suite_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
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

// store shares the command's cache, so that Kubernetes is fetched once.
func store() asset.Store {
	cache, err := os.UserCacheDir()
	Expect(err).NotTo(HaveOccurred())
	micromamba, _ := exec.LookPath("micromamba")
	return asset.Store{
		Cache: cmp.Or(os.Getenv("GAUNTLET_CACHE"), filepath.Join(cache, "gauntlet")), Mirror: os.Getenv("GAUNTLET_MIRROR"),
		Offline: os.Getenv("GAUNTLET_OFFLINE") == "1", Micromamba: micromamba,
	}
}

var _ = Describe("a baseline cluster", Ordered, func() {
	var session *runner.Session

	BeforeAll(func(ctx context.Context) {
		kubernetes := release.V(1, 30, 3)
		baseline, err := profile.Resolve(profile.Request{Kubernetes: kubernetes, Names: []profile.Name{profile.Baseline}})
		Expect(err).NotTo(HaveOccurred())
		group := plan.Group{Cluster: scenario.Cluster{Kubernetes: kubernetes, Profile: baseline}}
		// Open returns once the cluster has shown that it enforces the profile.
		session, err = runner.Open(ctx, group, runner.Options{Provider: local.Provider{Assets: store()}})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(session.Close)
	})

	It("finds a Deployment that was accepted and has no pod", func(ctx context.Context) {
		objects, err := manifest.Read("web.yaml", []byte(hostNetworkDeployment))
		Expect(err).NotTo(HaveOccurred())
		objects, err = manifest.Combine(manifest.Bundle{Objects: objects, Namespace: "app"})
		Expect(err).NotTo(HaveOccurred())

		outcome, cleanUp := session.Run(ctx, scenario.Case{Steps: []scenario.Step{{Deploy: objects, Expect: &verdict.Expectation{State: result.Admitted}}}})
		DeferCleanup(cleanUp)
		Expect(outcome).To(suites.BeBlockedBy(violation.Violation{Source: violation.PSA, Rule: "hostNamespaces"}))
		Expect(outcome).NotTo(suites.BeAdmitted())

		client, err := session.Client.Klient()
		Expect(err).NotTo(HaveOccurred())
		Expect(client.Resources().Get(ctx, "web", "app", &appsv1.Deployment{})).To(Succeed())
		var pods corev1.PodList
		Expect(client.Resources("app").List(ctx, &pods)).To(Succeed())
		Expect(pods.Items).To(BeEmpty())
	})
})
