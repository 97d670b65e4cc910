package verdict

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Acceptance accepts the gaps of a kind, an object or a path, so that they do not keep a case from passing.
type Acceptance struct {
	Name string `json:"name"`
	// Dir is where a relative path starts. It defaults to the working folder.
	Dir string `json:"dir,omitempty"`
}

func (a Acceptance) covers(gap result.Gap) bool {
	if gap.Kind != "" {
		kind, _, _ := strings.Cut(gap.Kind, ".")
		withGroup := strings.Replace(gap.Object, kind+"/", gap.Kind+"/", 1)
		if slices.Contains([]string{kind, gap.Kind, gap.Object, withGroup}, a.Name) || a.Name == kind+"/"+filepath.Base(gap.Object) {
			return true
		}
	}
	return gap.File != "" && (a.Name == gap.File && a.Dir == "" || a.coversFile(gap.File))
}

// coversFile reports whether the acceptance names the file, or a folder above it.
func (a Acceptance) coversFile(file string) bool {
	named := a.Name
	if !filepath.IsAbs(named) {
		named = filepath.Join(a.Dir, named)
	}
	named, namedErr := filepath.Abs(named)
	file, fileErr := filepath.Abs(file)
	below, err := filepath.Rel(named, file)
	return a.Name != "" && cmp.Or(namedErr, fileErr, err) == nil && filepath.IsLocal(below)
}

// AddGaps adds gaps to a result, under Accepted if an acceptance names them. Any other gap turns a pass or a skip into an error.
func AddGaps(r result.Result, gaps []result.Gap, acceptances []Acceptance) result.Result {
	gaps = slices.Concat(r.Gaps, gaps)
	slices.SortFunc(gaps, func(a, b result.Gap) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.File, b.File))
	})
	r.Gaps = nil
	for _, gap := range slices.Compact(gaps) {
		if slices.ContainsFunc(acceptances, func(one Acceptance) bool { return one.covers(gap) }) {
			r.Accepted = append(r.Accepted, gap)
		} else {
			r.Gaps = append(r.Gaps, gap)
		}
	}
	if len(r.Gaps) > 0 && (r.Verdict == result.Pass || r.Verdict == result.Skip) {
		r.PassesButForGaps = r.Verdict == result.Pass
		return r.Ended(result.Error, gapsReason(r.Gaps))
	}
	return r
}

// Reaccept judges a result's gaps again, with other acceptances.
func Reaccept(r result.Result, acceptances []Acceptance) result.Result {
	gaps := slices.Concat(r.Gaps, r.Accepted)
	if len(gaps) == 0 {
		return r
	}
	if len(r.Gaps) > 0 && HasOnlyGaps(r) {
		r = r.Ended(result.Skip, "it is not known to have passed apart from its gaps; run it again")
		if r.PassesButForGaps {
			r = r.Ended(result.Pass, "")
		}
	}
	r.PassesButForGaps = false
	r.Gaps = nil
	r.Accepted = nil
	return AddGaps(r, gaps, acceptances)
}

// HasOnlyGaps reports whether the case is an error only because of its gaps. Running it again would change nothing.
func HasOnlyGaps(r result.Result) bool {
	return r.Verdict == result.Error && (len(r.Gaps) > 0 && r.Reason == gapsReason(r.Gaps) || r.Reason == acceptedReason(r.Accepted))
}

func gapsReason(gaps []result.Gap) string {
	var flags []string
	for _, gap := range gaps {
		if flag := AcceptFlag(gap); !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	return fmt.Sprintf("nothing judged %s; to go on without that, add %s", joinShort(gapObjects(gaps), ", "), joinShort(flags, " "))
}

func acceptedReason(accepted []result.Gap) string {
	return "--strict allows no waiver, and nothing judged " + joinShort(gapObjects(accepted), ", ")
}

// AcceptFlag is the flag that accepts a gap, as it is typed in a shell.
func AcceptFlag(gap result.Gap) string {
	return "--accept-unchecked " + shellescape.Quote(gap.Accept)
}

func gapObjects(gaps []result.Gap) (objects []string) {
	for _, gap := range gaps {
		objects = append(objects, gap.Object)
	}
	return slices.Compact(objects)
}

// joinShort joins at most ten names, to keep a reason readable. The result's own lists stay complete.
func joinShort(names []string, separator string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], separator), len(names)-most)
	}
	return strings.Join(names, separator)
}

// ExemptionUnknown starts the reason in NotChecked if the API server gave no clear answer on whether a workload is exempt.
const ExemptionUnknown = "whether it needs an exemption is not known"

// ApplyStrict applies --strict to a result. A workload that needs an exemption fails the case, and an accepted gap makes it an error.
func ApplyStrict(r result.Result) result.Result {
	if r.Verdict != result.Pass && !HasOnlyGaps(r) {
		return r
	}
	unknown := slices.IndexFunc(r.NotChecked, func(one result.NotChecked) bool { return strings.HasPrefix(one.Reason, ExemptionUnknown) })
	switch {
	case len(r.Exempted) > 0:
		return r.Ended(result.Fail, "--strict allows no waiver, and only an exemption, a label or a grant admits "+joinShort(r.ExemptWorkloads(), ", "))
	case r.Verdict != result.Pass:
		return r
	case len(r.Accepted) > 0:
		return r.Ended(result.Error, acceptedReason(r.Accepted))
	case unknown >= 0:
		return r.Ended(result.Error, "--strict allows no waiver, and of "+r.NotChecked[unknown].Object+" "+r.NotChecked[unknown].Reason)
	default:
		return r
	}
}
