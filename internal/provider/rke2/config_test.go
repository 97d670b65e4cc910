package rke2

import (
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
)

func configWith(key string, values ...string) *rke2config.Config {
	return &rke2config.Config{Settings: []rke2config.Setting{{Key: key, Values: values}}}
}

func TestAKubeletGetsWhatAContainerNeedsUnlessTheUserChose(t *testing.T) {
	g := NewWithT(t)
	g.Expect(withContainerArguments(nil, release.V(1, 34, 3))).To(HaveExactElements(HavePrefix("eviction-hard="), "image-gc-high-threshold=100"))
	g.Expect(withContainerArguments([]string{"--eviction-hard=memory.available<1Gi"}, release.V(1, 35, 0))).
		To(HaveExactElements("--eviction-hard=memory.available<1Gi", "image-gc-high-threshold=100", "fail-cgroupv1=false"))
}

func TestAnAddOnNeedsItsOwnArchiveUnlessItIsADefault(t *testing.T) {
	archives := []string{"/files/rke2-images.linux-" + runtime.GOARCH + ".tar.zst", "/files/rke2-images-cilium.linux-" + runtime.GOARCH + ".tar.gz"}
	lacks := func(name string) OmegaMatcher {
		return And(MatchError(asset.ErrUnavailable), MatchError(ContainSubstring("rke2-images-"+name+".linux-")))
	}
	for _, test := range []struct {
		config *rke2config.Config
		minor  int
		want   OmegaMatcher
	}{
		{nil, 34, Succeed()},
		{configWith("cni", "canal"), 34, Succeed()},
		{configWith("cni", "cilium"), 34, Succeed()},
		{configWith("cni", "multus,cilium"), 34, lacks("multus")},
		{configWith("ingress-controller", "ingress-nginx"), 35, Succeed()},
		{configWith("ingress-controller", "traefik"), 35, lacks("traefik")},
		{configWith("ingress-controller", "ingress-nginx"), 36, lacks("ingress-nginx")},
	} {
		NewWithT(t).Expect(checkAddOnImages(test.config, release.V(1, test.minor, 0), archives)).To(test.want, "%v", test.config)
	}
}

func TestAClusterWithNoPodNetworkIsNotStarted(t *testing.T) {
	var hardening profile.Profile
	hardening.RKE2.Config = configWith("cni", "none")
	NewWithT(t).Expect(Provider{}.Serves(t.Context(), release.V(1, 34, 3), hardening, true)).To(MatchError(ContainSubstring("cni: none")))
}
