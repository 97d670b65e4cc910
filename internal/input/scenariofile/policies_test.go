package scenariofile

import (
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestFaultsInPoliciesAreFoundWithoutACluster(t *testing.T) {
	const (
		openShift = "cluster: {profile: openshift-4}\ndeploy: [{manifest: p.yaml}]"
		policies  = "cluster: {kubernetes: '1.30', policies: p.yaml}\ndeploy: [{manifest: a.yaml}]"
		policy    = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: p}}"
	)
	for _, test := range []struct{ scenario, manifest, want string }{
		{
			openShift, "{apiVersion: security.openshift.io/v1, kind: SecurityContextConstraints, metadata: {name: own}, runAsUser: {type: MustRunAs}}",
			`p.yaml:1: SecurityContextConstraints/own: .*runAsUser.uid: Required value`,
		},
		{
			openShift, "{apiVersion: v1, kind: Namespace, metadata: {name: app, annotations: {openshift.io/sa.scc.uid-range: '1000'}}}",
			`p.yaml:1: Namespace/app: metadata.annotations\[openshift.io/sa.scc.uid-range\]: Invalid value: "1000": write it like`,
		},
		{policies, policy, "p.yaml:1: ValidatingAdmissionPolicy/p would have no effect"},
		{policies, "{apiVersion: v1, kind: ConfigMap, metadata: {name: p}}", "s.yaml:4: there is no policy here"},
		{policies, pod("p"), "p.yaml:1: .*Pod/p is no policy that gauntlet can put in force"},
		{"cluster: {kubernetes: '1.29', policies: p.yaml}\ndeploy: [{manifest: a.yaml}]", policy, "s.yaml:4: .* use 1.30 or later"},
	} {
		dir := testenv.WriteFiles(t, map[string]string{
			"s.yaml": "apiVersion: gauntlet/v1\nkind: Scenario\nname: s\n" + test.scenario + "\ncases: [{name: c, expect: {state: admitted}}]",
			"p.yaml": test.manifest, "a.yaml": pod("a"),
		})
		scenarios, err := Load(filepath.Join(dir, "s.yaml"))
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		NewWithT(t).Expect(Resolve(scenarios, Overrides{})).Error().To(MatchError(MatchRegexp(test.want)))
	}
}
