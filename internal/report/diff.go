package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// Diff is what has changed between two runs. Its lists are never nil.
type Diff struct {
	// NewlyFailing also has cells that could not be tested, and new cells that fail.
	NewlyFailing []Change `json:"newlyFailing"`
	NewlyPassing []Change `json:"newlyPassing"`
	NewlySkipped []Change `json:"newlySkipped"`
	// ChangedViolations may repeat a cell of the lists above.
	ChangedViolations []Change `json:"changedViolations"`
	// NewlyWaived has the cells that have gained an exemption, an acceptance or a gap. It too may repeat a cell.
	NewlyWaived []Change `json:"newlyWaived"`
	Vanished    []Change `json:"vanished"`
	Added       []Change `json:"added"`
	// Otherwise has any other change of verdict, and cells that have come to rest on a model.
	Otherwise []Change `json:"otherwise"`
	// ChangedLevel has the namespaces that meet another level of Pod Security than they did. It may repeat a cell.
	ChangedLevel []Change `json:"changedLevel"`
}

// Change is one cell in both runs. A verdict is empty where that run lacks the cell.
type Change struct {
	ID     string         `json:"id"`
	Old    result.Verdict `json:"old,omitempty"`
	New    result.Verdict `json:"new,omitempty"`
	Reason string         `json:"reason,omitempty"`
	// These are set for a namespace from impact.
	OldLevel admission.Level `json:"oldLevel,omitempty"`
	NewLevel admission.Level `json:"newLevel,omitempty"`
	// Gained and Lost are violations.
	Gained []violation.Violation `json:"gained,omitempty"`
	Lost   []violation.Violation `json:"lost,omitempty"`
	// Exempted, Accepted and Gaps are those that the cell has gained.
	Exempted []violation.Violation `json:"exempted,omitempty"`
	Accepted []result.Gap          `json:"accepted,omitempty"`
	Gaps     []result.Gap          `json:"gaps,omitempty"`
}

// NewChange compares two results of a cell. It compares violations only if both were tested, and ignores their messages, which name pods.
func NewChange(older, newer result.Result) Change {
	change := Change{ID: cmp.Or(newer.ID, older.ID), Old: older.Verdict, New: newer.Verdict, Reason: newer.Reason, OldLevel: older.Level, NewLevel: newer.Level}
	if older.WasTested() && newer.WasTested() {
		change.Gained = lacking(newer.Violations, older.Violations)
		change.Lost = lacking(older.Violations, newer.Violations)
	}
	return change
}

// withWaivers adds the exemptions, acceptances and gaps that newer has and none of the older results has.
func (c Change) withWaivers(newer result.Result, older []result.Result) Change {
	c.Exempted = newer.Exempted
	c.Accepted = newer.Accepted
	c.Gaps = newer.Gaps
	without := func(gaps, earlier []result.Gap) []result.Gap {
		return slices.DeleteFunc(slices.Clone(gaps), func(gap result.Gap) bool {
			return slices.ContainsFunc(earlier, func(other result.Gap) bool { return other.Object == gap.Object && other.Kind == gap.Kind })
		})
	}
	for i := 0; i < len(older) && c.hasWaivers(); i++ {
		c.Exempted = lacking(c.Exempted, older[i].Exempted)
		c.Accepted = without(c.Accepted, older[i].Accepted)
		c.Gaps = without(c.Gaps, older[i].Gaps)
	}
	return c
}

func (c Change) hasWaivers() bool {
	return len(c.Exempted)+len(c.Accepted)+len(c.Gaps) > 0
}

// lacking returns the violations of list that from does not have.
func lacking(list, from []violation.Violation) []violation.Violation {
	known := map[string]bool{}
	for _, v := range from {
		known[v.String()] = true
	}
	return slices.DeleteFunc(slices.Clone(list), func(v violation.Violation) bool { return known[v.String()] })
}

// Compare matches cells by id.
func Compare(older, newer resultfile.Results) Diff {
	none := []Change{}
	diff := Diff{NewlyFailing: none, NewlyPassing: none, NewlySkipped: none, ChangedViolations: none, NewlyWaived: none, Vanished: none, Added: none, Otherwise: none, ChangedLevel: none}
	before := older.ByID()
	after := newer.ByID()
	for _, now := range newer.Results {
		then, existed := before[now.ID]
		change := NewChange(then, now)
		switch {
		case isBroken(now) && (!isBroken(then) || then.Verdict == result.Error && now.Verdict == result.Fail), now.IsExcused() && existed && then.Verdict != result.Fail:
			diff.NewlyFailing = append(diff.NewlyFailing, change)
		case !existed:
			diff.Added = append(diff.Added, change)
		case now.Verdict == result.Pass && then.Verdict != result.Pass:
			diff.NewlyPassing = append(diff.NewlyPassing, change)
		case now.Verdict == result.Skip && then.Verdict != result.Skip:
			diff.NewlySkipped = append(diff.NewlySkipped, change)
		case now.Verdict != then.Verdict:
			diff.Otherwise = append(diff.Otherwise, change)
		case slices.ContainsFunc(now.Modelled, func(entry string) bool { return !slices.Contains(then.Modelled, entry) }):
			change.Reason = "it now rests on a model of " + strings.Join(now.Modelled, ", ")
			diff.Otherwise = append(diff.Otherwise, change)
		}
		if len(change.Gained)+len(change.Lost) > 0 {
			diff.ChangedViolations = append(diff.ChangedViolations, change)
		}
		if now.Level != then.Level && now.Level != "" && then.Level != "" {
			moved := change
			moved.Reason = fmt.Sprintf("it meets %s, and met %s", now.Level, then.Level)
			diff.ChangedLevel = append(diff.ChangedLevel, moved)
		}
		// A cell that the older run did not observe is compared with all of that run's cells.
		past := []result.Result{then}
		if then.State == "" {
			past = older.Results
		}
		if waived := change.withWaivers(now, past); waived.hasWaivers() {
			diff.NewlyWaived = append(diff.NewlyWaived, waived)
		}
	}
	for _, then := range older.Results {
		if _, exists := after[then.ID]; !exists {
			diff.Vanished = append(diff.Vanished, NewChange(then, result.Result{}))
		}
	}
	return diff
}

func isBroken(r result.Result) bool {
	return r.Verdict == result.Error || r.Verdict == result.Fail && !r.IsExcused()
}

// NeedsALook reports whether anything has changed, apart from cells that newly pass or were added, and namespaces that have made progress.
func (d Diff) NeedsALook() bool {
	isBetter := func(change Change) bool {
		return change.Old != result.Pass && change.New == result.Pass || change.NewLevel != "" && len(change.Gained) == 0
	}
	return len(d.NewlyFailing)+len(d.NewlySkipped)+len(d.Vanished)+len(d.NewlyWaived)+len(d.Otherwise) > 0 ||
		slices.ContainsFunc(d.ChangedViolations, func(change Change) bool { return !isBetter(change) }) ||
		slices.ContainsFunc(d.ChangedLevel, func(change Change) bool { return change.OldLevel.IsStricterThan(change.NewLevel) })
}

// Diff returns a section for each kind of change, the worst first.
func (t Text) Diff(diff Diff) string {
	var out strings.Builder
	for _, section := range []struct {
		title          string
		changes        []Change
		withViolations bool
	}{
		{"Newly failing", diff.NewlyFailing, false},
		{"Vanished", diff.Vanished, false},
		{"Newly skipped", diff.NewlySkipped, false},
		{"Changed violations", diff.ChangedViolations, true},
		{"Gained an exemption, an acceptance or a gap", diff.NewlyWaived, false},
		{"Changed level", diff.ChangedLevel, false},
		{"Changed otherwise", diff.Otherwise, false},
		{"Newly passing", diff.NewlyPassing, false},
		{"Added", diff.Added, false},
	} {
		if len(section.changes) > 0 {
			fmt.Fprintf(&out, "%s (%d)\n", section.title, len(section.changes))
		}
		for _, change := range section.changes {
			fmt.Fprintf(&out, "  %s: %s, was %s\n", OneLine(change.ID), cmp.Or(change.New, "absent"), cmp.Or(change.Old, "absent"))
			if section.withViolations {
				out.WriteString(t.Violations(change))
			} else if gained := waivers(change); gained != "" {
				out.WriteString(gained)
			} else if change.Reason != "" {
				fmt.Fprintf(&out, "      %s\n", OneLine(change.Reason))
			}
		}
	}
	return cmp.Or(out.String(), "Nothing has changed.\n")
}

// Violations returns a line for each that was lost or gained.
func (Text) Violations(change Change) string {
	var out strings.Builder
	for _, v := range change.Lost {
		fmt.Fprintf(&out, "      - %s\n", OneLine(v.String()))
	}
	for _, v := range change.Gained {
		fmt.Fprintf(&out, "      + %s\n", OneLine(v.String()))
	}
	return out.String()
}

func waivers(change Change) string {
	var out strings.Builder
	for _, v := range change.Exempted {
		fmt.Fprintf(&out, "      + exempt from %s\n", OneLine(v.String()))
	}
	for _, gap := range change.Accepted {
		fmt.Fprintf(&out, "      + accepted %s\n", OneLine(gap.Object))
	}
	for _, gap := range change.Gaps {
		fmt.Fprintf(&out, "      + gap %s\n", OneLine(gap.Object+": "+gap.Reason))
	}
	return out.String()
}
