package repro

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/fielderror"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/specimen"
)

// Trial is a cluster on which the user's own workload may give some of the report's violations.
type Trial struct {
	Kubernetes, Profile string
	Reported            []violation.Violation
}

// Trials returns the clusters for the user's own workload, and the violations that no workload can give on any of them.
func (r Reproduction) Trials() (trials []Trial, untried []violation.Violation) {
	add := func(setting Setting, reported []violation.Violation) {
		index := slices.IndexFunc(trials, func(one Trial) bool { return one.Kubernetes == setting.Kubernetes && one.Profile == setting.Profile })
		switch {
		case setting.Profile == "" || reported[0].Source == violation.CIS:
			untried = append(untried, reported...)
		case index < 0:
			trials = append(trials, Trial{Kubernetes: setting.Kubernetes, Profile: setting.Profile, Reported: reported})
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

// Judge turns the result of a check into the answer to whether the workload gives every rule of the report, in the same containers and about the same values.
func (t Trial) Judge(checked result.Result) result.Result {
	if !checked.WasTested() {
		return checked
	}
	var missing []violation.Violation
	var names []string
	for _, reported := range t.Reported {
		if !slices.ContainsFunc(checked.Violations, func(one violation.Violation) bool { return gives(one, reported) }) {
			missing = append(missing, violation.Violation{Source: reported.Source, Rule: reported.Rule, Containers: reported.Containers})
			names = append(names, reported.Name())
		}
	}
	if len(missing) == 0 {
		checked.Difference = result.Difference{}
		return checked.Ended(result.Pass, "")
	}
	checked.Missing = missing
	return checked.Ended(result.Fail, "the workload does not give the report's "+strings.Join(slices.Compact(names), ", "))
}

func gives(one, reported violation.Violation) bool {
	lacks := func(name string) bool { return !slices.Contains(one.Containers, name) }
	if one.Name() != reported.Name() || slices.ContainsFunc(reported.Containers, lacks) {
		return false
	}
	switch reported.Source {
	case violation.Runtime:
		return runtime.AttemptOf(one).Key() == runtime.AttemptOf(reported).Key()
	case violation.SCC, violation.PSP:
		values := specimen.Captures(valuePattern, fielderror.ErrorsAbout(one)...)
		return !slices.ContainsFunc(specimen.Captures(valuePattern, fielderror.ErrorsAbout(reported)...), func(value string) bool { return !slices.Contains(values, value) })
	default:
		return true
	}
}
