package scenarios_test

import (
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
)

// Rancher's agent exits without its server, and Fleet's never gets past its first container.
func TestNoBuiltInCaseExpectsWhatOnlyAStandInDoes(t *testing.T) {
	g := NewWithT(t)
	cases, err := builtin.Cases()
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range cases {
		g.Expect(c.StandIns).To(BeEmpty(), c.ID())
		hasPlaceholders := slices.ContainsFunc(c.Objects(), func(object manifest.Object) bool {
			return object.Component == "fleet-agent" || object.Component == "rancher-agent" && !slices.ContainsFunc(c.Steps, scenario.Step.Imports)
		})
		expectsReady := slices.ContainsFunc(c.Steps, func(step scenario.Step) bool { return step.Expect != nil && step.Expect.State == result.Ready })
		g.Expect(hasPlaceholders && expectsReady).To(BeFalse(), c.ID())
	}
}
