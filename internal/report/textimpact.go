package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Proposal is what impact has written to harden a cluster.
type Proposal struct {
	Files []ProposedFile
	// WhyNot explains a file that is missing.
	WhyNot string
}

// ProposedFile is a file that has passed its trial.
type ProposedFile struct {
	Path, Summary string
}

// Impact returns a table of the namespaces, then what stands in the way in each, and then the files.
func (t Text) Impact(results resultfile.Results, proposal Proposal) string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nNAMESPACE\tMEETS\tWORKLOADS UNDER %s\n", OneLine(strings.Join(results.Results[0].Profiles, "+")))
	for _, r := range results.Results {
		fmt.Fprintf(table, "%s\t%s\t%s\n", OneLine(r.Case), OneLine(cmp.Or(string(r.Level), "unknown")), t.paint(colorOf(r.Verdict), fateOf(r)))
	}
	_ = table.Flush() // it writes to memory
	for _, r := range results.Results {
		out.WriteString(t.refusedWorkloads(r))
	}
	if details := sharedDetails(results.Results); len(details) > 0 {
		out.WriteString("\n" + indented(details))
	}
	if len(proposal.Files) > 0 {
		out.WriteString("\nPod Security refused no pod in a trial of each of these files:\n")
	}
	for _, file := range proposal.Files {
		fmt.Fprintf(&out, "      %s: %s\n", OneLine(file.Path), OneLine(file.Summary))
	}
	if proposal.WhyNot != "" {
		out.WriteString("\n" + proposal.WhyNot + "\n")
	}
	fmt.Fprintf(&out, "\nThe report is in %s\n%s\n", OneLine(filepath.Join(t.Artifacts, artifacts.PageFile)), t.paint(colorOf(results.Overall()), impactSummary(results)))
	return out.String()
}

func countBlocked(r result.Result) (count int) {
	for _, workload := range r.Workloads {
		if workload.State == result.Blocked {
			count++
		}
	}
	return count
}

func fateOf(r result.Result) string {
	var parts []string
	switch refused := countBlocked(r); {
	case r.State == "":
		return "not judged"
	case refused > 0:
		parts = append(parts, fmt.Sprintf("%d of %d refused", refused, len(r.Workloads)))
	case len(r.Workloads) == 0:
		parts = append(parts, "none")
	default:
		parts = append(parts, fmt.Sprintf("%d admitted", len(r.Workloads)))
	}
	if exempt := len(r.ExemptWorkloads()); exempt > 0 {
		parts = append(parts, fmt.Sprintf("%d only by an exemption, a label or a grant", exempt))
	}
	if len(r.Gaps) > 0 {
		parts = append(parts, "with gaps")
	}
	return strings.Join(parts, ", ")
}

func (t Text) refusedWorkloads(r result.Result) string {
	advice := map[result.Need]string{
		result.NeedsSecurityContext: ": a change of security context would do",
		result.NeedsNode:            ": it needs the node",
		result.NeedsOtherChange:     ": it needs another change than to its security context",
	}
	var out strings.Builder
	shown := 0
	for _, workload := range r.Workloads {
		if workload.State != result.Blocked {
			continue
		}
		if shown++; shown > maxWorkloadLines {
			fmt.Fprintf(&out, "and %d more in %s, listed in the report\n", countBlocked(r)-maxWorkloadLines, OneLine(r.Case))
			break
		}
		fmt.Fprintf(&out, "%s%s\n", t.paint(colorOf(result.Fail), OneLine(workload.Workload)), advice[workload.Needs])
		if workload.Reason != "" {
			fmt.Fprintf(&out, "      %s\n", OneLine(workload.Reason))
		}
		for _, one := range r.Violations {
			if one.Workload == workload.Workload {
				fmt.Fprintf(&out, "      %s\n", OneLine(obstacleOf(one)))
			}
		}
	}
	if shown == 0 {
		return ""
	}
	return "\n" + out.String()
}

// obstacleOf has the message only for a policy, whose rule is a name of the user's and may not say what is wrong.
func obstacleOf(one violation.Violation) string {
	one.Workload = ""
	if one.Rule == violation.Unknown || slices.Contains([]violation.Source{violation.PSA, violation.SCC, violation.PSP}, one.Source) {
		return one.String()
	}
	return one.String() + ": " + one.Message
}

// sharedDetails says once what several namespaces may have: gaps, what was not checked, and policies that warn.
func sharedDetails(results []result.Result) (details []detail) {
	isSaid := map[detail]bool{}
	counts := map[string]int{}
	for _, r := range results {
		own := gapDetails(r)
		for _, warning := range policyWarnings(r) {
			own = append(own, detail{"warning", warning.String() + ": " + warning.Message})
		}
		for _, object := range r.NotChecked {
			own = append(own, detail{"unchecked", object.Object + " (" + object.Reason + ")"})
		}
		for _, line := range own {
			if isSaid[line] {
				continue
			}
			isSaid[line] = true
			if counts[line.label]++; counts[line.label] <= maxWorkloadLines {
				details = append(details, line)
			} else if counts[line.label] == maxWorkloadLines+1 {
				details = append(details, detail{line.label, "there are more in the report"})
			}
		}
	}
	slices.SortStableFunc(details, func(a, b detail) int { return strings.Compare(a.label, b.label) })
	return details
}

func impactSummary(results resultfile.Results) string {
	var refused, all, namespaces int
	for _, r := range results.Results {
		refused += countBlocked(r)
		all += len(r.Workloads)
		namespaces += min(countBlocked(r), 1)
	}
	first := results.Results[0]
	text := fmt.Sprintf("%d of %d workloads would be refused, in %d of %d namespaces", refused, all, namespaces, len(results.Results))
	if all == 0 {
		text = "No workload was judged"
	}
	// Templates are modelled in some namespaces only.
	first.Modelled = slices.DeleteFunc(slices.Clone(first.Modelled), func(entry string) bool { return strings.HasPrefix(entry, "template:") })
	text += " (" + Printable(clusterOf(first)) + ")"
	if waived := Waived(results); waived != "" {
		text += "; " + waived
	}
	return text
}
