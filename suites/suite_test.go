package suites_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
	"github.com/gauntlet-e2e/gauntlet/suites"
)

// TestSuite runs the specs that gauntlet run does, and those written in Go beside this file.
func TestSuite(t *testing.T) {
	g := NewWithT(t)
	builtIn, err := scenarios.BuiltIn()
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := scenario.Resolve(builtIn, scenario.Overrides{})
	g.Expect(err).NotTo(HaveOccurred())
	provider := local.Provider{Assets: testenv.Assets(t)}
	planned, err := plan.Make(cases, plan.Describe(t.Context(), provider))
	g.Expect(err).NotTo(HaveOccurred())

	describeOwnSuite(provider)
	suites.Suite{
		Plan: planned,
		Options: func(plan.Group) runner.Options {
			return runner.Options{Provider: provider, Scratch: GinkgoT().TempDir()}
		},
		Strict: true,
	}.Run(t.Context(), t, "gauntlet")
}
