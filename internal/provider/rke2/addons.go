package rke2

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
)

// chosen returns the add-ons that a key names. One value may name several, with commas between them.
func chosen(config *rke2config.Config, key string) []string {
	return strings.Split(strings.Join(config.Setting(key).Values, ","), ",")
}

// checkAddOnImages returns ErrUnavailable if the configuration chooses an add-on whose images are in none of the archives.
// The release's main archive has only the default add-ons.
func checkAddOnImages(config *rke2config.Config, kubernetes release.Version, archives []string) error {
	separate := []string{"calico", "cilium", "flannel", "multus", "traefik"}
	// From 1.36, Traefik is the default.
	if kubernetes.AtLeast(1, 36, 0) {
		separate = []string{"calico", "cilium", "flannel", "multus", "ingress-nginx"}
	}
	for _, addOn := range slices.Concat(chosen(config, "cni"), chosen(config, "ingress-controller")) {
		name := "rke2-images-" + addOn + ".linux-" + runtime.GOARCH
		isThere := slices.ContainsFunc(archives, func(archive string) bool { return strings.HasPrefix(filepath.Base(archive), name) })
		if slices.Contains(separate, addOn) && !isThere {
			return fmt.Errorf("the archive of %s's images is %w; put the release's %s.tar.zst in the folder of --rke2-files", addOn, asset.ErrUnavailable, name)
		}
	}
	return nil
}
