package asset_test

import (
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestTheDefaultIsASupportedVersionWhereverThatCanBeHad(t *testing.T) {
	g := NewWithT(t)
	supported, err := release.Kubernetes(release.DefaultKubernetes)
	g.Expect(err).NotTo(HaveOccurred())
	for name, store := range map[string]asset.Store{
		"online": {},
		"cached": {Offline: true, Cache: testenv.WriteFiles(t, map[string]string{
			"kubernetes/" + supported.Tag() + "/linux-" + runtime.GOARCH + "/kube-apiserver.sha256": "",
		})},
		"mirrored": {Offline: true, Mirror: testenv.WriteFiles(t, map[string]string{
			"release/" + supported.Tag() + "/bin/linux/" + runtime.GOARCH + "/kube-apiserver": "",
		})},
	} {
		g.Expect(store.DefaultKubernetes(t.Context())).To(Equal(release.DefaultKubernetes), name)
	}
	lacking := asset.Store{Offline: true, Cache: t.TempDir(), Mirror: t.TempDir(), Binaries: t.TempDir()}
	g.Expect(lacking.DefaultKubernetes(t.Context())).To(Equal(release.FallbackKubernetes))
}
