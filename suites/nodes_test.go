//go:build nodes

package suites_test

import (
	"testing"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/cluster/kind"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

// TestNodesSuite runs the built-in cases that TestSuite leaves. Ginkgo allows only one of the two in a process.
func TestNodesSuite(t *testing.T) {
	testenv.Sandbox(t)
	runBuiltIn(t, kind.Provider{Assets: testenv.Assets(t)}, func(c scenario.Case) bool { return plan.Needs(c).Has(capability.Node) })
}
