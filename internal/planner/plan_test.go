package planner

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

func newCase(t *testing.T, name string, request profile.Request, expect verdict.Expectation) scenario.Case {
	resolved, err := profile.Resolve(request)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return scenario.Case{Scenario: "s", Name: name, Cluster: scenario.Cluster{Kubernetes: request.Kubernetes, Profile: resolved}, Steps: []scenario.Step{{Expect: &expect}}}
}

func controlPlane() Provider {
	return Provider{Name: "cheap", Capabilities: capability.Set{capability.Admission}}
}

func TestCasesShareAClusterOnlyIfItIsTheSame(t *testing.T) {
	g := NewWithT(t)
	v130 := release.V(1, 30, 3)
	none := verdict.Expectation{}
	planned, err := Make([]scenario.Case{
		newCase(t, "a", profile.Request{Kubernetes: v130, ExemptNamespaces: []string{"x", "y"}}, none),
		newCase(t, "b", profile.Request{Kubernetes: v130, ExemptNamespaces: []string{"x"}}, none),
		newCase(t, "c", profile.Request{Kubernetes: v130, ExemptNamespaces: []string{"y", "x"}}, none),
		newCase(t, "d", profile.Request{Kubernetes: release.V(1, 30, 4), ExemptNamespaces: []string{"x"}}, none),
	}, []Provider{controlPlane()})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(planned.Groups).To(HaveExactElements(
		HaveField("Cases", HaveExactElements(HaveField("Name", "a"), HaveField("Name", "c"))),
		HaveField("Cases", HaveLen(1)), HaveField("Cases", HaveLen(1)),
	))
	g.Expect(planned.Results).To(And(HaveLen(4), HaveEach(HaveField("Verdict", result.Error))))
}

func TestACaseGoesToTheCheapestProviderThatCanProveIt(t *testing.T) {
	g := NewWithT(t)
	request := profile.Request{Kubernetes: release.V(1, 30, 3)}
	cases := []scenario.Case{
		newCase(t, "admitted", request, verdict.Expectation{State: result.Admitted}),
		newCase(t, "ready", request, verdict.Expectation{State: result.Ready}),
		newCase(t, "kubelet", request, verdict.Expectation{Violations: []violation.Violation{{Source: violation.Kubelet}}}),
		newCase(t, "selinux", profile.Request{Kubernetes: request.Kubernetes, Names: []profile.Name{profile.SELinux}}, verdict.Expectation{}),
	}
	nodes := Provider{Name: "dear", Capabilities: capability.Set{capability.Admission, capability.Node}}
	g.Expect(Make(cases, []Provider{controlPlane(), nodes})).To(HaveField("Results", HaveExactElements(
		HaveField("Provider", "cheap"), HaveField("Provider", "dear"), HaveField("Provider", "dear"),
		And(HaveField("Verdict", result.Skip), HaveField("Reason", ContainSubstring("SELinux"))),
	)))

	absent := controlPlane()
	absent.Unavailable = "there is no API server for this system"
	g.Expect(Make(cases[:1], []Provider{absent, nodes})).To(HaveField("Results", HaveExactElements(HaveField("Provider", "dear"))))

	nodes.Unavailable = "install an engine"
	g.Expect(Make(cases[1:2], []Provider{controlPlane(), nodes})).To(And(HaveField("Groups", BeEmpty()), HaveField("Results",
		HaveExactElements(And(HaveField("Verdict", result.Skip), HaveField("Reason", "dear cannot run here: install an engine"))))))
}

func TestFootprints(t *testing.T) {
	const (
		podA      = "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: a}}"
		podB      = "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: b}}"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
		role      = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}"
		priority  = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p}}"
		portA     = "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: a}, spec: {type: NodePort}}"
		portB     = "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: b}, spec: {type: LoadBalancer}}"
		daemonA   = "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d, namespace: a}}"
		daemonB   = "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d, namespace: b}}"
	)
	footprint := func(text string, psp *profile.PSP) Footprint {
		objects, err := manifest.Read("f", []byte(text))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return FootprintOf(scenario.Case{Cluster: scenario.Cluster{Profile: profile.Profile{PSP: psp}}, Steps: []scenario.Step{{Deploy: objects}}})
	}
	for pair, overlaps := range map[[2]string]bool{
		{podA, podB}: false, {portA, portB}: true, {podA, podA}: true, {podA, namespace}: true, {podB, namespace}: false,
		{role, role}: true, {role, podA}: false, {priority, podA}: true, {podA, priority}: true, {daemonA, daemonB}: true,
	} {
		NewWithT(t).Expect(footprint(pair[0], nil).Overlaps(footprint(pair[1], nil))).To(Equal(overlaps), "%v", pair)
	}
	NewWithT(t).Expect(footprint(role, &profile.PSP{}).Overlaps(footprint(podA, &profile.PSP{}))).To(BeTrue())
}
