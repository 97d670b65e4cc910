package profile

import (
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

const userFile = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: baseline, enforce-version: v1.28}
    exemptions: {namespaces: [own], usernames: [ops], runtimeClasses: [kata]}
- name: EventRateLimit
  configuration: {kind: Configuration}
`

func resolveFile(files map[string]string, request Request) (Profile, error) {
	tree := fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	var err error
	if request.AdmissionFile, err = admission.ReadFile("dir/a.yaml", tree.ReadFile); err != nil {
		return Profile{}, err
	}
	return Resolve(request)
}

func TestAUsersFileTakesThePlaceOfTheProfiles(t *testing.T) {
	g := NewWithT(t)
	resolved, err := resolveFile(map[string]string{"dir/a.yaml": userFile},
		Request{Kubernetes: release.V(1, 30, 3), Names: []Name{RKE2CIS}, ExemptNamespaces: []string{"extra"}})
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(resolved.PodSecurity.ExemptNamespaces).To(Equal([]string{"extra", "own"}))
	for _, kept := range []string{"enforce: baseline", "enforce-version: v1.28", "- ops", "- kata", "name: EventRateLimit"} {
		g.Expect(resolved.AdmissionConfig).To(ContainSubstring(kept))
	}
	g.Expect(resolved.PodSecurity.Enforce.String()).To(Equal("restricted:latest"), "the controls hold the cluster to the profile's name")
}

func TestThePluginsSettingsCanBeInAnotherFile(t *testing.T) {
	resolved, err := resolveFile(map[string]string{
		"dir/a.yaml": strings.Split(userFile, "  configuration")[0] + "  path: b.yaml\n",
		"dir/b.yaml": "apiVersion: pod-security.admission.config.k8s.io/v1\nkind: PodSecurityConfiguration\ndefaults: {enforce: restricted}",
	}, Request{Kubernetes: release.V(1, 30, 3)})
	NewWithT(t).Expect(resolved, err).To(And(
		HaveField("AdmissionConfig", ContainSubstring("enforce: restricted")), HaveField("Labels()", []string{"custom"})))
}

func TestBadAdmissionFiles(t *testing.T) {
	for _, test := range []struct{ old, replacement, want string }{
		{"name: PodSecurity", "name: PodSecurty", `a.yaml:1: no plugin is named "PodSecurity"`},
		{"kind: AdmissionConfiguration", "kind: Pod", "a.yaml:1: this is not an admission file"},
		{"enforce: baseline", "enforce: baselin", `a.yaml:8: unknown level "baselin"; did you mean "baseline"?`},
		{"enforce: baseline", "enforced: baseline", `a.yaml:8: unknown key "enforced"; did you mean "enforce"?`},
		{"v1.28", "1.28", `a.yaml:8: "1.28" is not a policy version`},
		{"[own]", "[Own]", `a.yaml:9: "Own" is not a valid namespace`},
		{"admission.config.k8s.io/v1", "admission.config.k8s.io/v2", "a.yaml:6: Kubernetes 1.30 would not start with"},
	} {
		_, err := resolveFile(map[string]string{"dir/a.yaml": strings.Replace(userFile, test.old, test.replacement, 1)}, Request{Kubernetes: release.V(1, 30, 3)})
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(test.want)))
	}
	_, err := resolveFile(map[string]string{"dir/a.yaml": userFile}, Request{Kubernetes: release.V(1, 24, 3)})
	NewWithT(t).Expect(err).To(MatchError(ContainSubstring("use pod-security.admission.config.k8s.io/v1beta1")))
}

func TestNoPluginIsGivenAKubeconfigOfThisMachine(t *testing.T) {
	for _, settings := range []string{"{kubeConfigFile: /login}", `{imagePolicy: {"\u006bubeconfigfile": /login}}`} {
		resolved, err := resolveFile(map[string]string{"dir/a.yaml": userFile + "- {name: Webhook, configuration: " + settings + "}"}, Request{Kubernetes: release.V(1, 30, 3)})
		NewWithT(t).Expect(resolved, err).To(HaveField("AdmissionConfig", And(ContainSubstring("EventRateLimit"), Not(ContainSubstring("/login")))))
	}
}
