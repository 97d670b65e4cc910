package repro

import (
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/cis"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
)

// AddFixes gives each case the least change that is likely to get its workloads through. With keepPods, those stay as they are.
func (r *Reproduction) AddFixes(keepPods bool) error {
	cases, err := r.Resolve()
	for i := 0; err == nil && i < len(cases); i++ {
		c := &r.Cases[i]
		c.Fix = c.hostFixes()
		var uncured []violation.Violation
		for j := range c.Workloads {
			w := &c.Workloads[j]
			if w.Cure == nil || keepPods && w.Cure.Template != nil {
				w.Cure = nil
				uncured = append(uncured, w.Expected...)
				continue
			}
			w.Cure.Object = w.Expected[0].Workload
			c.Fix = append(c.Fix, w.Cure.Change)
		}
		search := fix.Search{Case: cases[i], KeepPods: keepPods}
		var found []result.Change
		found, err = search.Next(result.Observation{Violations: uncured})
		c.Fix = slices.Concat(c.Fix, found)
	}
	return err
}

// fixed returns the case as its cures leave it. The changes that are patches are not yet made.
func (c Case) fixed() Case {
	c.IsPermissive = false
	c.Workloads = slices.Clone(c.Workloads)
	for i, w := range c.Workloads {
		if w.Cure == nil {
			continue
		}
		c.Node = c.Node.with(Node{Files: w.Cure.Files})
		if w.Cure.Template != nil {
			c.Workloads[i].Template = *w.Cure.Template
		}
	}
	if len(c.HostFaults) > 0 {
		return c.withMendedHost()
	}
	return c
}

// goal is how far the workloads get once they are fixed.
func (c Case) goal() result.State {
	if slices.ContainsFunc(c.Expected(), needsNode) {
		return result.Ready
	}
	return result.Admitted
}

func needsNode(one violation.Violation) bool {
	return slices.Contains([]violation.Source{violation.Kubelet, violation.Runtime, violation.SELinux}, one.Source) ||
		one.Source == violation.CIS && one.Rule != cis.RKE2Profile
}
