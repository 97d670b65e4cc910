package product

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

// workload returns the YAML of the component's one workload.
func workload(t *testing.T, name, version, values string) (string, error) {
	documents, err := yamlfile.Documents("values", []byte("{"+values+"}"))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	bundle, err := Resolve(component.Request{Name: yamlfile.String{Value: name}, Version: yamlfile.String{Value: version}, Values: documents[0].Node})
	for _, object := range bundle.Objects {
		if object.Role() == manifest.Workload {
			text, err := yaml.Marshal(object.Body)
			return string(text), err
		}
	}
	return "", err
}

func TestWhatChangesBetweenVersions(t *testing.T) {
	for _, test := range []struct{ name, before, since, text string }{
		{"fleet-agent", "0.9.9", "0.10.0", "kind: StatefulSet"},
		{"fleet-agent", "0.9.9", "0.10.0", "fleet-agent-clusterstatus"},
		{"fleet-agent", "0.11.9", "0.12.0", "kind: Deployment"},
		{"fleet-agent", "0.11.9", "0.12.0", "mountPath: /tmp"},
		{"rancher-agent", "2.11.9", "2.12.0", "key: kubernetes.io/os"},
		{"rancher-agent", "2.9.8", "2.9.9", "CATTLE_CREDENTIAL_NAME"},
		{"rancher-agent", "2.10.4", "2.12.0", "CATTLE_CREDENTIAL_NAME"},
		{"rancher-agent", "2.14.0", "", "CATTLE_SYSTEM_DEFAULT_REGISTRY"},
	} {
		g := NewWithT(t)
		g.Expect(workload(t, test.name, test.before, "")).To(And(Not(BeEmpty()), Not(ContainSubstring(test.text))))
		g.Expect(workload(t, test.name, test.since, "")).To(ContainSubstring(test.text))
	}
}

func TestValuesFollowTheVersion(t *testing.T) {
	g := NewWithT(t)
	g.Expect(workload(t, "fleet-agent", "0.10.2", "debug: true")).NotTo(ContainSubstring("securityContext"))
	g.Expect(workload(t, "fleet-agent", "0.11.0", "debug: true")).To(ContainSubstring("securityContext"))
	g.Expect(workload(t, "fleet-agent", "0.10.2", "disableSecurityContext: true")).Error().To(MatchError(ContainSubstring("from 0.11.0")))
	g.Expect(workload(t, "fleet-agent", "0.10.0", "hostNetwork: true")).Error().To(MatchError(ContainSubstring("from 0.10.1")))
	g.Expect(workload(t, "rancher-agent", "2.9.3", "preBootstrap: yes")).To(ContainSubstring("hostNetwork: true"))
	g.Expect(workload(t, "rancher-agent", "2.9.2", "preBootstrap: yes")).Error().To(MatchError(ContainSubstring("2.9.3")))
	g.Expect(workload(t, "rancher-agent", "2.9.3", "preBootstrap: maybe")).Error().To(MatchError(ContainSubstring("true or false")))
}
