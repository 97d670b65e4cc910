package repro

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// Trial is a cluster on which the user's own workload may give some of the report's violations.
type Trial struct {
	Kubernetes, Profile string
	Reported            []violation.Violation
	comparer            comparer
}

// Trials returns the clusters for the user's own workload, and the violations that no workload can give on any of them.
func (r Reproduction) Trials() (trials []Trial, untried []violation.Violation) {
	add := func(setting Setting, reported []violation.Violation) {
		index := slices.IndexFunc(trials, func(one Trial) bool { return one.Kubernetes == setting.Kubernetes && one.Profile == setting.Profile })
		switch {
		case setting.Profile == "" || reported[0].Source == violation.CIS:
			untried = append(untried, reported...)
		case index < 0:
			trials = append(trials, Trial{Kubernetes: setting.Kubernetes, Profile: setting.Profile, Reported: reported, comparer: r.comparer()})
		default:
			trials[index].Reported = slices.Concat(trials[index].Reported, reported)
		}
	}
	for _, c := range r.Cases {
		add(c.Setting, c.Expected())
	}
	for _, omission := range r.Omitted {
		add(omission.Setting, omission.Violations)
	}
	return trials, untried
}

// NeedsNode reports whether pods must run to show the violations.
func (t Trial) NeedsNode() bool {
	return slices.ContainsFunc(t.Reported, needsNode)
}

// Judge turns the result of a check into the answer to whether the workload gives every rule of the report, with the same details.
func (t Trial) Judge(checked result.Result) result.Result {
	if !checked.WasTested() {
		return checked
	}
	checked.NotChecked = slices.Concat(checked.NotChecked, uncompared(t.Reported))
	var missing []violation.Violation
	var names []string
	var pairs string
	for _, reported := range t.Reported {
		if slices.ContainsFunc(checked.Violations, func(one violation.Violation) bool { return t.comparer.gives(one, reported) }) {
			continue
		}
		missing = append(missing, withoutText(reported))
		names = append(names, reported.Name())
		if index := slices.IndexFunc(checked.Violations, func(one violation.Violation) bool { return one.Name() == reported.Name() }); index >= 0 {
			pairs = t.comparer.withBoth(pairs, reported, checked.Violations[index])
		}
	}
	if len(missing) == 0 {
		checked.Difference = result.Difference{}
		return checked.Ended(result.Pass, "")
	}
	checked.Missing = missing
	return checked.Ended(result.Fail, "the workload does not give the report's "+strings.Join(slices.Compact(names), ", ")+pairs)
}
