package control

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// plane is a real control plane, which can be held to other profiles than the one that it has.
type plane struct {
	*WithT
	ctx    context.Context
	client *kube.Client
}

func start(t *testing.T, version release.Version, hardening profile.Profile) plane {
	g := NewWithT(t)
	started, err := local.Provider{Assets: testenv.Assets(t)}.Start(t.Context(), cluster.Spec{
		Kubernetes: version, Profile: hardening, WorkDir: t.TempDir(), LogDir: t.TempDir(),
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(started.Stop(t.Context())).To(Succeed()) })
	client, err := kube.Connect(t.Context(), started.RESTConfig())
	g.Expect(err).NotTo(HaveOccurred())
	return plane{g, t.Context(), client}
}

func (c plane) prover(names ...profile.Name) *Prover {
	var hardening profile.Profile
	var err error
	if len(names) > 0 {
		hardening, err = profile.Resolve(profile.Request{Kubernetes: c.client.Version, Names: names})
		c.Expect(err).NotTo(HaveOccurred())
	}
	p, err := NewProver(c.ctx, c.client, hardening, timeout.Config{})
	c.Expect(err).NotTo(HaveOccurred())
	return p
}

// impatient is for a control that is to fail, which it does only once its time is up.
func impatient(p *Prover) *Prover {
	p.timeouts.CatchUp = 300 * time.Millisecond
	return p
}

// withNoRoom has a quota refuse every pod that the profile lets through.
func (c plane) withNoRoom(p *Prover) *Prover {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("0")}}}
	c.Expect(c.client.Typed.CoreV1().ResourceQuotas(p.namespace).Create(c.ctx, quota, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	c.Eventually(func() (string, error) {
		return dryRunPod(c.ctx, c.client.Typed, p.namespace, podAt(admission.LevelRestricted))
	}, "1m").Should(ContainSubstring("quota"))
	return p
}

func (c plane) annotate(namespace, metadata string) {
	patch := []byte(`{"metadata": ` + metadata + "}")
	c.Expect(c.client.Typed.CoreV1().Namespaces().Patch(c.ctx, namespace, types.MergePatchType, patch, metav1.PatchOptions{})).Error().NotTo(HaveOccurred())
}

// failures returns the names of the controls that failed.
func (c plane) failures(controls []result.Control, err error) (names []string) {
	for _, control := range controls {
		if control.Verdict != result.Pass {
			names = append(names, control.Name)
		}
	}
	c.Expect(err != nil).To(Equal(len(names) > 0))
	return names
}

// passes returns the names of the controls, none of which may have failed.
func (c plane) passes(controls []result.Control, err error) (names []string) {
	c.Expect(err).NotTo(HaveOccurred())
	for _, control := range controls {
		names = append(names, control.Name)
	}
	return names
}
