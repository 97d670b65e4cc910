package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// choose returns the first provider that can prove a case, or else why none can.
// A skipped case keeps the provider where there was only one to choose.
func choose(providers []Provider, c scenario.Case) (chosen Provider, skipReason string) {
	if c.Provider != "" {
		providers = slices.DeleteFunc(slices.Clone(providers), func(provider Provider) bool { return provider.Name != c.Provider })
		if len(providers) == 0 {
			return Provider{Name: c.Provider}, "the cell is for the provider " + c.Provider + ", and this run is for another"
		}
	}
	for _, provider := range providers {
		if c.PrefersRKE2 && provider.Capabilities.Has(capability.RKE2) && provider.cannotProve(c, true) == "" {
			return provider, ""
		}
	}
	var reasons, fixable []string
	for _, provider := range providers {
		reason := provider.cannotProve(c, false)
		if reason == "" {
			return provider, ""
		}
		reasons = append(reasons, reason)
		if len(provider.Capabilities.Lacks(Needs(c))) == 0 {
			fixable = append(fixable, reason)
		}
	}
	// If some providers only lack an installation, give just their reasons, so that the advice stands out.
	if len(fixable) > 0 {
		reasons = fixable
	}
	switch len(providers) {
	case 0:
		return Provider{}, "there is no provider"
	case 1:
		chosen = providers[0]
	}
	return chosen, strings.Join(reasons, "; ")
}

func (p Provider) cannotProve(c scenario.Case, noDownload bool) string {
	lacking := p.Capabilities.Lacks(Needs(c))
	change := changeToCluster(c)
	switch {
	case len(lacking) > 0:
		return fmt.Sprintf("the case needs %s, which %s does not have", lacking[0], p.Name)
	case p.Unavailable != "":
		return fmt.Sprintf("%s cannot run here: %s", p.Name, p.Unavailable)
	case p.Capabilities.Has(capability.UserCluster) && change != "":
		return fmt.Sprintf("the case %s, and %s changes no setting of your cluster", change, p.Name)
	case p.Serves == nil:
		return ""
	}
	if err := p.Serves(c.Cluster, noDownload); err != nil {
		return fmt.Sprintf("%s cannot give this cluster: %s", p.Name, err)
	}
	return ""
}

// changeToCluster describes how a case changes the cluster beyond creating its own objects, or returns "".
func changeToCluster(c scenario.Case) string {
	hasStep := func(is func(scenario.Step) bool) bool { return slices.ContainsFunc(c.Steps, is) }
	switch {
	case hasStep(func(step scenario.Step) bool { return step.Reconfigure != nil }):
		return "reconfigures admission"
	case hasStep(scenario.Step.ExpectsRefusedStart):
		return "is about how a cluster starts"
	case hasStep(scenario.Step.Imports):
		return "imports the cluster into Rancher, which installs what no run could remove"
	case len(c.Profile.Policies) > 0:
		return "has policies in its profile"
	case !c.Setup.IsEmpty(), len(c.Profile.Nodes.Sysctls) > 0, c.Profile.RKE2.NoEtcdUser, len(c.StandIns) > 0, hasStep(hasStaticPod):
		return "changes what is on the nodes"
	default:
		return ""
	}
}

func hasStaticPod(step scenario.Step) bool {
	return slices.ContainsFunc(step.Deploy, func(object manifest.Object) bool { return object.Static })
}
