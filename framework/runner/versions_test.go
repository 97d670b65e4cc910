//go:build versions

package runner_test

import (
	"errors"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestEveryVersion(t *testing.T) {
	// Only the upstream site has these, so they are tried where it, or a mirror of it, is at hand.
	notOnCondaForge := []int{19, 26, 27, 28}
	for _, pin := range release.Pins() {
		version := pin.Kubernetes
		_, err := testenv.Assets(t).Kubernetes(t.Context(), version, []string{"kube-apiserver", "kube-controller-manager"}, nil)
		if errors.Is(err, asset.ErrUnavailable) && (slices.Contains(notOnCondaForge, version.Minor) || version.Series() > release.FallbackKubernetes) {
			t.Logf("%s is not available offline, and was not tested", version)
			continue
		}
		t.Run(version.String(), func(t *testing.T) {
			NewWithT(t).Expect(err).NotTo(HaveOccurred())
			for _, selector := range scenariosFor(version) {
				runPassing(t, selector, scenariofile.Overrides{Kubernetes: version})
			}
		})
	}
}

func scenariosFor(version release.Version) []string {
	withPSA := []string{"kinds.scenario.yaml", "levels.scenario.yaml/restricted"}
	switch {
	case version.Minor == 17:
		return []string{"old.scenario.yaml"}
	case version.Minor <= 21:
		return []string{"psp.scenario.yaml"}
	case version.Minor <= 24:
		return append(withPSA, "psp.scenario.yaml")
	default:
		return withPSA
	}
}
