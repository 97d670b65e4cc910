package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Fix says what is proposed for a result, and just what the cluster did with that.
func (t Text) Fix(r result.Result) string {
	fix := r.Fix
	var details []detail
	for _, change := range fix.Changes {
		details = append(details, detail{"change", change.Object + ": " + change.Summary}, detail{"gives away", change.GivesAway})
	}
	switch {
	case fix.Verdict != result.Pass:
		details = slices.Concat(details, []detail{{"no fix", fix.Reason}}, each("remaining", "", fix.Violations))
	case fix.State == result.Ready:
		details = append(details, detail{"seen", "Ready on " + r.Provider})
	default:
		details = append(details, detail{"seen", "admitted on " + r.Provider + ". No pod ran, and one that is admitted may still not start"})
	}
	if fix.Verdict == result.Pass && fix.Reason != "" {
		details = append(details, detail{"as before", fix.Reason})
	}
	if len(fix.Modelled) > 0 {
		details = append(details, detail{"modelled", strings.Join(fix.Modelled, ", ")})
	}
	for _, file := range fix.Files {
		details = append(details, detail{"file", file})
	}
	return fmt.Sprintf("%s %s\n%s", t.paint(colorOf(fix.Verdict), "FIX  "), Printable(r.ID), indented(details))
}
