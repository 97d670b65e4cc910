//go:build nodes

package suites_test

import (
	"testing"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/kind"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/vm"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// TestNodesSuite runs the built-in cases that need kind, but for those that need Rancher's or Fleet's own images.
// Ginkgo allows only one suite in a process.
func TestNodesSuite(t *testing.T) {
	testenv.Sandbox(t)
	runBuiltIn(t, kind.Provider{Assets: testenv.Assets(t)}, func(c scenario.Case) bool {
		return needsNode(c) && !planner.Needs(c).Has(capability.SELinux) && !c.RealImages && c.Scenario != "rancher-agent-ready"
	})
}

// TestSELinuxSuite runs the built-in cases that need the guest.
func TestSELinuxSuite(t *testing.T) {
	testenv.Guest(t)
	runBuiltIn(t, vm.Provider{Assets: testenv.Assets(t)}, func(c scenario.Case) bool { return planner.Needs(c).Has(capability.SELinux) && !c.RealImages })
}
