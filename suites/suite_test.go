package suites_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/local"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/runner"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
	"github.com/gauntlet-e2e/gauntlet/internal/execute/specs"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/run/image"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
	"github.com/gauntlet-e2e/gauntlet/scenarios"
)

// TestSuite runs the specs that gauntlet run does with the provider local, and those that are written in Go.
func TestSuite(t *testing.T) {
	testenv.NeedsCluster(t)
	describePodSecurity()
	provider := local.Provider{Assets: testenv.Assets(t)}
	runBuiltIn(t, provider, func(c scenario.Case) bool { return !needsNode(c) })
}

// runBuiltIn runs the built-in cases that are chosen, none of which may be skipped.
func runBuiltIn(t *testing.T, provider cluster.Provider, chosen func(scenario.Case) bool) {
	g := NewWithT(t)
	assets := testenv.Assets(t)
	builtIn, err := scenarios.BuiltIn()
	g.Expect(err).NotTo(HaveOccurred())
	cases, err := scenariofile.Resolve(builtIn, scenariofile.Overrides{
		Fetch: func(file asset.File) ([]byte, error) { return assets.File(t.Context(), file) },
	})
	g.Expect(err).NotTo(HaveOccurred())
	planned, err := planner.Make(slices.DeleteFunc(cases, func(c scenario.Case) bool { return !chosen(c) }), planner.Describe(t.Context(), provider))
	g.Expect(err).NotTo(HaveOccurred())

	images := image.Options{Dir: os.Getenv("GAUNTLET_IMAGES"), Offline: assets.Offline, StandIns: true}
	var leftOut []string
	specs.Suite{
		Plan: planned,
		Options: func(plan.Group) runner.Options {
			return runner.Options{Provider: provider, Scratch: GinkgoT().TempDir(), Images: images, Timeouts: timeout.Config{StableFor: 4 * time.Second}}
		},
		// An offline machine without the upstream material has no manifest of Gatekeeper, and no chart of Fleet.
		MaySkip: func(skipped result.Result) bool {
			leftOut = append(leftOut, skipped.ID)
			return os.Getenv("CI") == "" && strings.Contains(skipped.Reason, "--mirror")
		},
	}.Run(t.Context(), t, "gauntlet")
	if len(leftOut) > 0 {
		testenv.Lacking(t, "all other specs ran, but these need upstream's files: "+strings.Join(leftOut, ", "))
	}
}

func needsNode(c scenario.Case) bool {
	return planner.Needs(c).Has(capability.Node) || planner.Needs(c).Has(capability.SELinux)
}
