package planner

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// PathOf returns how a case is best judged on a cluster with no node. Dry runs store no workload, so they serve only where nothing
// depends on what was stored.
func PathOf(c scenario.Case) result.Path {
	switch {
	case c.JudgeBy != "":
		return c.JudgeBy
	case len(c.Steps) != 1 || c.Steps[0].Expect == nil || c.Steps[0].Asks() || Needs(c).Has(capability.Node):
		return result.Controllers
	}
	step := c.Steps[0]
	// A message may quote the controller's own words, and a pod's generated name.
	quotesMessage := slices.ContainsFunc(step.Expect.Violations, func(expected violation.Violation) bool { return expected.Message != "" })
	isPlainInstall := len(step.Installs) == 0 || len(step.Installs) == 1 && isPlainChart(step.Installs[0])
	if quotesMessage || !isPlainInstall || slices.ContainsFunc(slices.Concat(step.Objects(), c.Profile.Policies), dependsOnStoredObjects) {
		return result.Controllers
	}
	return result.DryRuns
}

func isPlainChart(install scenario.Install) bool {
	isHook := func(object manifest.Object) bool { return len(chart.Events(object)) > 0 && chart.IsInstalled(object) }
	return install.Chart != nil && !slices.ContainsFunc(install.Preview, isHook) && !install.Chart.QueriesCluster()
}

func dependsOnStoredObjects(object manifest.Object) bool {
	isParameterKind := object.Role() == manifest.ClusterSetting && object.Text("spec", "paramKind", "kind") != ""
	return object.GroupKind().String() == "ResourceQuota" || isParameterKind || product.ReadsCluster(object)
}
