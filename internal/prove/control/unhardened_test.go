package control

import (
	"context"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// startWithout starts a control plane with no admission file, and with the plugins off.
func startWithout(t *testing.T, version release.Version, plugins string) plane {
	tree := fstest.MapFS{"config.yaml": {Data: []byte("kube-apiserver-arg: ['disable-admission-plugins=" + plugins + "']")}}
	config, err := rke2config.Read("config.yaml", rke2config.FileSource{Read: tree.ReadFile, List: tree.ReadDir})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return start(t, version, profile.Profile{RKE2: profile.RKE2{Config: config}})
}

func TestEachControlFailsWhereItsPluginIsOff(t *testing.T) {
	c := startWithout(t, release.V(1, 30, 3), "PodSecurity,ServiceAccount,ValidatingAdmissionPolicy")
	c.Expect(c.failures(impatient(c.prover(profile.Restricted)).Profile(c.ctx))).To(ConsistOf("psa refuses a pod below restricted", "psa warns of a template below restricted"))
	c.Expect(c.failures(impatient(c.prover(profile.Baseline)).Namespaces(c.ctx, []string{"default"}))).To(ConsistOf("psa holds in namespace default"))
	c.Expect(c.failures(c.prover(profile.Privileged).Profile(c.ctx))).To(ConsistOf("psa refuses a pod where a label asks it to"))
	c.Expect(c.failures(c.prover().Profile(c.ctx))).To(ConsistOf("admission refuses an unknown service account"))
	c.Expect(c.failures(impatient(c.prover()).AwaitPolicies(c.ctx))).To(ConsistOf("admission policies are in force"))
	c.Expect(c.failures(impatient(c.prover()).Kubelets(c.ctx, []string{"absent"}))).To(ConsistOf("the node absent is at work"))

	p := c.prover()
	c.Expect(p.mustEnforce(c.ctx, p.namespace, admission.Policy{Level: admission.LevelBaseline})).Error().To(MatchError(errAdmitted))
	c.Expect(p.mustRefusePrivileged(c.ctx, violation.PSP)).Error().To(MatchError(errAdmitted))
	cancelled, cancel := context.WithCancel(c.ctx)
	cancel()
	c.Expect(p.mustWarnOf(cancelled, "fence")).To(MatchError(timeout.Final(context.Canceled)))

	// The namespace has OpenShift's ranges, and nothing acts on them.
	openShift := c.prover(profile.OpenShift4)
	c.annotate(openShift.namespace, `{"annotations": {"openshift.io/sa.scc.uid-range": "1000/10", "openshift.io/sa.scc.mcs": "s0:c1,c0"}}`)
	controls, err := openShift.Profile(c.ctx)
	c.Expect(c.failures(controls, err)).To(ContainElements("scc refuses a privileged pod", "scc gives a plain pod a uid of its namespace"))
	c.Expect(err).To(MatchError(ContainSubstring("admitted without one")))
}

func TestEachControlFailsWhereSomethingElseRefusesItsPod(t *testing.T) {
	c := startWithout(t, release.V(1, 24, 3), "AlwaysDeny")
	c.annotate("kube-system", `{"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}`)
	c.Expect(c.failures(c.withNoRoom(c.prover()).Profile(c.ctx))).To(ConsistOf("admission allows a privileged pod"))
	c.Expect(c.failures(c.withNoRoom(c.prover(profile.RKE2CIS)).Profile(c.ctx))).To(ContainElements("psp refuses a privileged pod", "psp allows an unprivileged pod"))
	c.Expect(c.failures(impatient(c.withNoRoom(c.prover(profile.Baseline))).Profile(c.ctx))).To(ContainElements(
		"psa refuses a pod below baseline", "psa allows a baseline pod", "psa exempts namespace kube-system"))

	weaker := impatient(c.prover(profile.Restricted))
	c.annotate(weaker.namespace, `{"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}`)
	c.Eventually(func() error {
		_, err := weaker.Profile(c.ctx)
		return err
	}, "1m").Should(MatchError(ContainSubstring(`the policy should be restricted:latest, but the server said: pods "gauntlet-probe" is forbidden`)))
}
