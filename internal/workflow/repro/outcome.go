package repro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

func Omissions(built Reproduction, file string) (skips []result.Result, _ error) {
	if len(built.Omitted) == 0 {
		return nil, nil
	}
	builtIn, err := builtin.Cases()
	for i, omission := range built.Omitted {
		var names []string
		for _, one := range omission.Violations {
			names = append(names, one.Name())
		}
		reason := fmt.Sprintf("%s:%d: %s was not rebuilt: %s", file, omission.Line, strings.Join(names, ", "), omission.Reason)
		if nearest := triage.Nearest(builtIn, omission.Violations, true); nearest != "" {
			reason += "; the nearest built-in scenario is " + nearest
		}
		skip := result.Result{Scenario: built.Name, Case: fmt.Sprint("not-rebuilt-", i+1)}
		skip.ID = skip.Scenario + "/" + skip.Case
		// The reason has the line. The ticket's own words may have anything in them.
		for _, one := range omission.Violations {
			skip.Missing = append(skip.Missing, violation.Violation{Source: one.Source, Rule: one.Rule, Containers: one.Containers})
		}
		skips = append(skips, skip.Ended(result.Skip, reason))
	}
	return skips, err
}

// ShowFixes puts what became of each fix beside the case that it is for.
func ShowFixes(sequel execute.FollowUp, built Reproduction) {
	index := func(name string) int {
		return slices.IndexFunc(sequel.Results, func(r result.Result) bool { return r.Case == name })
	}
	for _, c := range built.Cases {
		if len(c.Fix) > 0 {
			reported := &sequel.Results[index(c.Name)]
			reported.Fix = fix.Outcome(c.Fix, sequel.Results[index(c.FixedName())])
			sequel.Screen.Fix(*reported)
		}
	}
}
