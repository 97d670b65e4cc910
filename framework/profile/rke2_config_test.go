package profile_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func readConfig(t *testing.T, files map[string]string) (*rke2config.Config, error) {
	return rke2config.Read(filepath.Join(testenv.WriteFiles(t, files), "config.yaml"), rke2config.FileSource{Read: os.ReadFile, List: os.ReadDir})
}

func TestRKE2sConfigurationIsMergedAsRKE2Does(t *testing.T) {
	g := NewWithT(t)
	config, err := readConfig(t, map[string]string{
		"config.yaml":                  "profile: cis-1.6\nprofile: cis-1.23\nnode-label: a=1,b=2\ntls-san: [x]\nselinux: yes\nwrite-kubeconfig-mode: 0644\ncni+: canal\n",
		"config.yaml.d/20-b.YML":       "node-label+: [d=4]\ntls-san: z\n",
		"config.yaml.d/10-a.yaml":      "\ufeffnode-label+: c=3\r\ntls-san+: [y2]\r\nprofile: cis\r\n",
		"config.yaml.d/30-c.yaml.bak":  "profile: etcd\n",
		"config.yaml.d/old.yaml/d.yml": "profile: etcd\n",
	})
	g.Expect(err).NotTo(HaveOccurred())
	for key, values := range map[string][]string{
		"profile": {"cis"}, "node-label": {"a=1,b=2", "c=3", "d=4"}, "tls-san": {"z"}, "selinux": {"true"}, "write-kubeconfig-mode": {"420"}, "cni": {"canal"},
	} {
		g.Expect(config.Setting(key).Values).To(Equal(values), key)
	}
	g.Expect(config.Setting("profile").Origin()).To(HaveSuffix("10-a.yaml:3"))
	g.Expect(readConfig(t, map[string]string{"config.yaml.d/a.yaml": "profile: cis"})).To(HaveField("Settings", HaveLen(1)))
}

func TestAWrongConfigurationIsRefusedAtItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"debug: true\nkubelet-arg:\n  max-pods: 5\n": "config.yaml:3: kubelet-arg takes text",
		"- profile: cis\n":                           "config.yaml:1: RKE2's configuration must be a mapping",
		"debug: true\n---\nprofile: cis\n":           "config.yaml:3: RKE2 reads only a file's first document",
	} {
		NewWithT(t).Expect(readConfig(t, map[string]string{"config.yaml": text})).Error().To(MatchError(ContainSubstring(want)))
	}
}
