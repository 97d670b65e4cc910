package check

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// Planned is one input on one cluster.
type Planned struct {
	Cell
	Request profile.Request
	Rerun   []string
}

// FixedScenario is the name under which a case is tried with its fix.
const FixedScenario = "fixed"

func (c Planned) with(changes []result.Change) (changed scenario.Case, err error) {
	changed, err = fix.Apply(c.Case, changes)
	changed.Scenario = FixedScenario
	if exempted := fix.Exempted(changes); len(exempted) > 0 && err == nil {
		c.Request.ExemptNamespaces = slices.Concat(c.Request.ExemptNamespaces, exempted)
		changed.Profile, err = profile.Resolve(c.Request)
	}
	return changed, err
}
