package control

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

const policyAgainstPods = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{.}}}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{.}}}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{.}}}
spec: {policyName: {{.}}, validationActions: [Deny]}
`

const sccOfAnotherUser = `
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: first}
priority: 20
users: [{{.}}]
runAsUser: {type: MustRunAs, uid: 1000}
seLinuxContext: {type: MustRunAs}
`

func startWith(t *testing.T, version release.Version, name profile.Name) plane {
	hardening, err := profile.Resolve(profile.Request{Kubernetes: version, Names: []profile.Name{name}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	c := start(t, version, hardening)
	objects, err := hardening.Objects()
	c.Expect(err).NotTo(HaveOccurred())
	for _, object := range objects {
		c.Expect(c.client.Objects.Create(c.ctx, object.Body)).To(Succeed())
	}
	return c
}

// withUsersPolicy has a policy of the user's refuse every pod that the profile lets through.
func (c plane) withUsersPolicy(p *Prover) *Prover {
	c.Expect(create(c.ctx, p, policyAgainstPods, p.namespace)).Error().NotTo(HaveOccurred())
	c.Expect(c.passes(p.AwaitPolicies(c.ctx))).To(ConsistOf("admission policies are in force"))
	c.Expect(dryRunPod(c.ctx, p.ordinary, p.namespace, podAt(admission.LevelRestricted))).To(ContainSubstring("ValidatingAdmissionPolicy"))
	return p
}

func (c plane) asFound() *Prover {
	p := c.prover()
	p.profile.AsFound = true
	return p
}

func (c plane) learnt(p *Prover) profile.Profile {
	found, err := p.Learn(c.ctx)
	c.Expect(err).NotTo(HaveOccurred())
	return found
}

func breaks(source violation.Source, rule string) OmegaMatcher {
	return ContainElement(And(HaveField("Source", source), HaveField("Rule", rule)))
}

func TestTheControlsOfPodSecurity(t *testing.T) {
	c := startWith(t, release.V(1, 30, 3), profile.Restricted)
	controls := ConsistOf("psa refuses a pod below restricted", "psa allows a restricted pod", "psa warns of a template below restricted", "psa exempts namespace kube-system")
	p := c.prover(profile.Restricted)
	c.Expect(c.passes(p.Profile(c.ctx))).To(controls)
	c.Expect(c.passes(p.Namespaces(c.ctx, []string{"default"}))).To(ConsistOf("psa holds in namespace default"))
	c.Expect(c.failures(c.prover(profile.Baseline).Profile(c.ctx))).To(ConsistOf(
		"psa refuses a pod below baseline", "psa allows a baseline pod", "psa warns of a template below baseline"))

	c.Expect(p.WouldRefuse(c.ctx, podAt(admission.LevelRestricted), false)).To(BeEmpty())
	c.Expect(p.WouldRefuse(c.ctx, podAt(admission.LevelBaseline), false)).To(breaks(violation.PSA, "runAsNonRoot"))
	c.Expect(c.withNoRoom(c.prover(profile.Restricted)).WouldRefuse(c.ctx, podAt(admission.LevelRestricted), false)).Error().To(MatchError(ErrInconclusive))

	c.withUsersPolicy(p)
	c.Expect(c.passes(p.Profile(c.ctx))).To(controls)
	c.Expect(p.WouldRefuse(c.ctx, podAt(admission.LevelRestricted), false)).To(BeEmpty())

	// An older version of a level has fewer checks.
	pinned := c.asFound()
	c.annotate(pinned.namespace, `{"labels": {"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/enforce-version": "v1.24"}}`)
	c.Eventually(func(g Gomega) {
		g.Expect(pinned.mustEnforce(c.ctx, pinned.namespace, p.profile.PodSecurity.Enforce)).Error().To(MatchError(ContainSubstring("should be restricted:latest")))
	}, "1m").Should(Succeed())

	found := c.learnt(pinned)
	c.Expect(found.Names).To(ConsistOf(profile.Restricted))
	c.Expect(found.OpenShift).To(BeNil())
	c.Expect(found.PodSecurity.Enforce.String()).To(Equal("restricted:v1.24"))
	promised := c.learnt(c.prover(profile.Baseline)).PodSecurity
	c.Expect(promised.Enforce.Level).To(Equal(admission.LevelBaseline))
	c.Expect(promised.Warn.Level).To(Equal(admission.LevelPrivileged))
	c.Expect(c.learnt(c.prover()).PodSecurity).To(BeNil())

	c.Expect(impatient(pinned).Namespaces(c.ctx, []string{pinned.namespace, "kube-system"})).To(HaveExactElements(
		HaveField("Message", HavePrefix(`pods "gauntlet-probe" is forbidden`)),
		HaveField("Message", "it has privileged:latest, unlike other namespaces: admitted"),
	))
}

func TestTheControlsOfPodSecurityPolicy(t *testing.T) {
	c := startWith(t, release.V(1, 24, 3), profile.RKE2CIS)
	p := c.prover(profile.RKE2CIS)
	controls := ConsistOf("psp refuses a privileged pod", "psp allows an unprivileged pod", "psa refuses a pod where a label asks it to", "psa allows a privileged pod")
	c.Expect(c.passes(p.Profile(c.ctx))).To(controls)
	c.Expect(p.WouldRefuse(c.ctx, podAt(admission.LevelPrivileged), false)).To(breaks(violation.PSP, "privileged"))
	c.Expect(p.mustRefusePrivileged(c.ctx, violation.SCC)).Error().To(MatchError(ContainSubstring("refused for another reason")))

	// The pod gets past PodSecurityPolicy, and only then is refused.
	c.annotate(p.namespace, `{"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}`)
	c.Eventually(func() (string, error) {
		return dryRunPod(c.ctx, p.ordinary, p.namespace, podAt(admission.LevelBaseline))
	}, "1m").Should(ContainSubstring("violates PodSecurity"))
	c.Expect(p.mustPassPSP(c.ctx, p.ordinary, podAt(admission.LevelBaseline))).To(Succeed())
}

func TestTheControlsOfSCCs(t *testing.T) {
	c := startWith(t, release.V(1, 30, 3), profile.OpenShift4)
	p := c.prover(profile.OpenShift4)
	controls := ContainElements("scc refuses a privileged pod", "scc gives a plain pod a uid of its namespace")
	c.Expect(c.passes(p.Profile(c.ctx))).To(controls)
	c.Expect(p.mustBeGranted(c.ctx, "nobody")).To(MatchError("a new binding is not in force"))

	// The uid that its own namespace gave a pod is no reason for an exemption.
	admitted, err := p.ordinary.CoreV1().Pods(p.namespace).Create(c.ctx, podAt(admission.LevelBaseline), dryRun())
	c.Expect(err).NotTo(HaveOccurred())
	other := c.prover(profile.OpenShift4)
	c.Expect(other.WouldRefuse(c.ctx, admitted, false)).To(BeEmpty())

	found := c.learnt(c.asFound())
	c.Expect(found.Names).To(ConsistOf(profile.OpenShift4))
	c.Expect(found.OpenShift).NotTo(BeNil())
	c.Expect(found.PodSecurity.Enforce.Level).To(Equal(admission.LevelPrivileged))
	c.Expect(c.learnt(c.prover(profile.Restricted)).OpenShift).To(BeNil())

	c.Expect(c.passes(c.withUsersPolicy(other).Profile(c.ctx))).To(controls)
	c.Expect(c.failures(c.withNoRoom(c.prover(profile.OpenShift4)).Profile(c.ctx))).To(ContainElement("scc gives a plain pod a uid of its namespace"))

	labelled := c.prover(profile.OpenShift4)
	c.annotate(labelled.namespace, `{"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}`)
	c.Expect(create(c.ctx, p, sccOfAnotherUser, probeName)).Error().NotTo(HaveOccurred())
	c.Eventually(func(g Gomega) {
		g.Expect(p.mustAssignUser(c.ctx)).Error().To(MatchError(ContainSubstring("admitted without one")))
	}, "1m").Should(Succeed())
	c.Eventually(func() (string, error) { return labelled.mustAssignUser(c.ctx) }, "1m").Should(HavePrefix("it got past the SCCs"))
}

func TestTheControlsOfAServerFromBeforePodSecurity(t *testing.T) {
	c := startWith(t, release.V(1, 21, 2), profile.Privileged)
	p := c.asFound()
	c.Expect(c.learnt(p).PodSecurity).To(BeNil())
	c.Expect(c.passes(p.Profile(c.ctx))).To(ConsistOf("admission allows a privileged pod", "admission refuses an unknown service account"))
	c.Expect(p.Namespaces(c.ctx, []string{"default"})).To(BeEmpty())
}
