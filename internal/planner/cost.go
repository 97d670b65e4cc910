package planner

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// cost estimates what a provider needs on a machine with two cores. Only the ratios of the times matter.
type cost struct {
	startSeconds, caseSeconds int
	// baseMB is for the control plane, and nodeMB for each node.
	baseMB, nodeMB int
}

func costOf(provider capability.Set) cost {
	switch {
	case provider.Has(capability.UserCluster):
		return cost{startSeconds: 5, caseSeconds: 20}
	case provider.Has(capability.RKE2):
		return cost{startSeconds: 240, caseSeconds: 20, nodeMB: 3072}
	case provider.Has(capability.SELinux):
		return cost{startSeconds: 90, caseSeconds: 60, baseMB: 700, nodeMB: 2048}
	case provider.Has(capability.Node):
		return cost{startSeconds: 30, caseSeconds: 20, baseMB: 700, nodeMB: 500}
	default:
		return cost{startSeconds: 5, caseSeconds: 2, baseMB: 700}
	}
}

func (c cost) memoryFor(one scenario.Case) int {
	needed := c.baseMB + c.nodeMB*(1+one.Profile.Nodes.Workers)
	if slices.ContainsFunc(one.Steps, scenario.Step.Imports) {
		needed += product.ServerMemoryMB
	}
	return needed
}
