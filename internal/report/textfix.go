package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Fix returns the values and the changes that are proposed for a result, and what the cluster did when they were tried.
func (t Text) Fix(r result.Result) string {
	fix := r.Fix
	details := valueDetails(r)
	color := colorOf(fix.Verdict)
	hasValues := fix.Values != nil && len(fix.Values.Fixed) > 0
	if hasValues && len(fix.Values.Unfixed) == 0 {
		color = green
	} else {
		details = append(details, changeDetails(r)...)
	}
	if len(fix.Modelled) > 0 {
		details = append(details, detail{"modelled", strings.Join(fix.Modelled, ", ")})
	}
	for _, file := range fix.Files {
		details = append(details, detail{"file", file})
	}
	if fix.NoDiff != "" {
		details = append(details, detail{"no diff", fix.NoDiff})
	}
	return fmt.Sprintf("%s %s\n%s", t.paint(color, "FIX  "), Printable(r.ID), indented(details))
}

func valueDetails(r result.Result) (details []detail) {
	found := r.Fix.Values
	if found == nil {
		return nil
	}
	for _, value := range found.Values {
		details = append(details, detail{"value", value.Key + ": " + string(value.Value)})
	}
	if len(found.Fixed) > 0 {
		details = append(details, detail{"fixes", strings.Join(found.Fixed, "\n")}, seen(found.State, r.Provider))
	}
	if found.MayNotBeFewest != "" {
		details = append(details, detail{"unchecked", "whether every value is needed (" + found.MayNotBeFewest + ")"})
	}
	for _, unfixed := range found.Unfixed {
		details = append(details, detail{"no value", unfixed.Workload + ": " + unfixed.Reason})
	}
	return details
}

func changeDetails(r result.Result) (details []detail) {
	fix := r.Fix
	for _, change := range fix.Changes {
		details = append(details, detail{"change", change.Object + ": " + change.Summary}, detail{"gives away", change.GivesAway})
	}
	if fix.Verdict != result.Pass {
		return slices.Concat(details, []detail{{"no fix", fix.Reason}}, violationDetails("remaining", "", fix.Violations))
	}
	details = append(details, seen(fix.State, r.Provider))
	if fix.Reason != "" {
		details = append(details, detail{"as before", fix.Reason})
	}
	return details
}

func seen(state result.State, provider string) detail {
	if state == result.Ready {
		return detail{"seen", "Ready on " + provider}
	}
	return detail{"seen", "admitted on " + provider + ". No pod ran, and one that is admitted may still not start"}
}
