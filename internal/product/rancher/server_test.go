package rancher

import (
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"
)

func TestTheServersKubeletRunsOnCgroupV1FromTheReleaseThatWouldRefuse(t *testing.T) {
	g := NewWithT(t)
	arguments := func(version string) []string {
		var config map[string][]string
		g.Expect(yaml.Unmarshal([]byte(Server{Version: version}.k3sConfig()), &config)).To(Succeed())
		return config["kubelet-arg+"]
	}
	g.Expect(arguments("v2.14.0")).To(ContainElement("fail-cgroupv1=false"))
	g.Expect(arguments("v2.7.0")).To(ConsistOf(HavePrefix("eviction-hard="), HavePrefix("image-gc-high-threshold=")))
}
