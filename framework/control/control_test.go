package control

import (
	"context"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/kube"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// unhardened is a real control plane with no admission file, to be held to profiles that it does not have.
type unhardened struct {
	*WithT
	ctx    context.Context
	client *kube.Client
}

func startWithout(t *testing.T, version release.Version, plugins string) unhardened {
	g := NewWithT(t)
	tree := fstest.MapFS{"config.yaml": {Data: []byte("kube-apiserver-arg: ['disable-admission-plugins=" + plugins + "']")}}
	config, err := profile.ReadRKE2Config("config.yaml", profile.FileSource{Read: tree.ReadFile, List: tree.ReadDir})
	g.Expect(err).NotTo(HaveOccurred())
	started, err := local.Provider{Assets: testenv.Assets(t)}.Start(t.Context(), cluster.Spec{
		Kubernetes: version, Profile: profile.Profile{RKE2: profile.RKE2{Config: config}}, WorkDir: t.TempDir(), LogDir: t.TempDir(),
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(started.Stop(t.Context())).To(Succeed()) })
	client, err := kube.Connect(t.Context(), started.RESTConfig())
	g.Expect(err).NotTo(HaveOccurred())
	return unhardened{g, t.Context(), client}
}

func (u unhardened) prover(names ...profile.Name) *Prover {
	var hardening profile.Profile
	var err error
	if len(names) > 0 {
		hardening, err = profile.Resolve(profile.Request{Kubernetes: u.client.Version, Names: names})
		u.Expect(err).NotTo(HaveOccurred())
	}
	p, err := NewProver(u.ctx, u.client, hardening, timeout.Config{})
	u.Expect(err).NotTo(HaveOccurred())
	p.timeouts.CatchUp = 300 * time.Millisecond
	return p
}

// withNoRoom has a quota refuse every pod that the profile lets through.
func (u unhardened) withNoRoom(p *Prover) *Prover {
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("0")}}}
	u.Expect(u.client.Typed.CoreV1().ResourceQuotas(p.namespace).Create(u.ctx, quota, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	u.Eventually(func() (string, error) { return try(u.ctx, u.client.Typed, p.namespace, podAt(profile.LevelRestricted)) }, "1m").Should(ContainSubstring("quota"))
	return p
}

// failures returns the names of the controls that failed.
func (u unhardened) failures(controls []result.Control, err error) (names []string) {
	for _, control := range controls {
		if control.Verdict != result.Pass {
			names = append(names, control.Name)
		}
	}
	u.Expect(err != nil).To(Equal(len(names) > 0))
	return names
}

func TestEachControlFailsWhereItsPluginIsOff(t *testing.T) {
	u := startWithout(t, release.V(1, 30, 3), "PodSecurity,ServiceAccount,ValidatingAdmissionPolicy")
	u.Expect(u.failures(u.prover(profile.Restricted).Profile(u.ctx))).To(ConsistOf("psa refuses a pod below restricted", "psa warns of a template below restricted"))
	u.Expect(u.failures(u.prover(profile.Baseline).Namespaces(u.ctx, []string{"default"}))).To(ConsistOf("psa holds in namespace default"))
	u.Expect(u.failures(u.prover(profile.Privileged).Profile(u.ctx))).To(ConsistOf("psa refuses a pod where a label asks it to"))
	u.Expect(u.failures(u.prover().Profile(u.ctx))).To(ConsistOf("admission refuses an unknown service account"))
	u.Expect(u.failures(u.prover().AwaitPolicies(u.ctx))).To(ConsistOf("admission policies are in force"))
	u.Expect(u.failures(u.prover().Kubelets(u.ctx, []string{"absent"}))).To(ConsistOf("the node absent is at work"))

	// The namespace has OpenShift's ranges, and nothing acts on them.
	openShift := u.prover(profile.OpenShift4)
	u.annotate(openShift.namespace, `{"annotations": {"openshift.io/sa.scc.uid-range": "1000/10", "openshift.io/sa.scc.mcs": "s0:c1,c0"}}`)
	controls, err := openShift.Profile(u.ctx)
	u.Expect(u.failures(controls, err)).To(ContainElements("scc refuses a privileged pod", "scc gives a plain pod a uid of its namespace"))
	u.Expect(err).To(MatchError(ContainSubstring("admitted without one")))
}

func (u unhardened) annotate(namespace, metadata string) {
	patch := []byte(`{"metadata": ` + metadata + "}")
	u.Expect(u.client.Typed.CoreV1().Namespaces().Patch(u.ctx, namespace, types.MergePatchType, patch, metav1.PatchOptions{})).Error().NotTo(HaveOccurred())
}

func TestEachControlFailsWhereSomethingElseRefusesItsPod(t *testing.T) {
	u := startWithout(t, release.V(1, 24, 3), "AlwaysDeny")
	u.annotate("kube-system", `{"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}`)
	u.Expect(u.failures(u.withNoRoom(u.prover()).Profile(u.ctx))).To(ConsistOf("admission allows a privileged pod"))
	u.Expect(u.failures(u.withNoRoom(u.prover(profile.RKE2CIS)).Profile(u.ctx))).To(ContainElements("psp refuses a privileged pod", "psp allows an unprivileged pod"))
	u.Expect(u.failures(u.withNoRoom(u.prover(profile.Baseline)).Profile(u.ctx))).To(ContainElements(
		"psa refuses a pod below baseline", "psa allows a baseline pod", "psa exempts namespace kube-system"))

	weaker := u.prover(profile.Restricted)
	u.annotate(weaker.namespace, `{"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}`)
	u.Eventually(func() error {
		_, err := weaker.Profile(u.ctx)
		return err
	}, "1m").Should(MatchError(ContainSubstring(`the policy should be restricted:latest, but the server said: pods "gauntlet-probe" is forbidden`)))
}
