package suites_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

func TestWrongOptionsStartNothing(t *testing.T) {
	g := NewWithT(t)
	g.Expect(suites.Start(t.Context(), suites.Options{Kubernetes: "new"})).Error().To(MatchError(ContainSubstring("the option Kubernetes")))
	g.Expect(suites.Start(t.Context(), suites.Options{Profiles: []string{"restrictd"}})).Error().To(MatchError(ContainSubstring(`"restricted"`)))
	g.Expect(suites.Start(t.Context(), suites.Options{Provider: "existing"})).Error().To(MatchError(ContainSubstring("the option Provider")))
	g.Expect(suites.Start(t.Context(), suites.Options{Provider: "local", Profiles: []string{"cis"}})).Error().To(MatchError(ContainSubstring("a node that runs pods")))
}

func TestAClusterServesE2EFrameworkAndStopsWithItsContext(t *testing.T) {
	testenv.NeedsCluster(t)
	g := NewWithT(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config := envconf.New()
	ctx, err := suites.Setup(suites.Options{Kubernetes: "1.30"})(ctx, config)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(config.Client().Resources().Get(ctx, "default", "", &corev1.Namespace{})).To(Succeed())
	g.Expect(config.KubeconfigFile()).To(BeARegularFile())
	g.Expect(suites.ClusterFrom(ctx).Deploy(ctx, suites.Workload{Manifest: deploymentWith(""), Namespace: "app"})).NotTo(suites.BeAdmitted())

	cancel()
	g.Eventually(config.KubeconfigFile, time.Minute).ShouldNot(BeAnExistingFile())
	g.Expect(suites.Finish()(ctx, config)).Error().NotTo(HaveOccurred())
}

func TestAClusterHasThePoliciesOfItsOptions(t *testing.T) {
	testenv.NeedsCluster(t)
	g := NewWithT(t)
	policies := testenv.Shared(t, "corpus", "gatekeeper-library", "general", "allowedrepos")
	cluster, err := suites.Start(t.Context(), suites.Options{Profiles: []string{"baseline"}, Policies: []string{policies}})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(cluster.Close()).To(Succeed()) })

	pod := suites.Workload{Manifest: "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: web, image: web}]}}"}
	g.Expect(cluster.Deploy(t.Context(), pod)).To(suites.BeBlockedBy(suites.Violation{Source: "gatekeeper", Rule: "repo-is-openpolicyagent"}))
}
