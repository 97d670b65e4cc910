// Package report writes results, one file a format.
package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Text formats results for people.
type Text struct {
	Color bool
	// Artifacts is the run's folder, as the reader would name it.
	Artifacts string
}

// detail is one indented line under a result.
type detail struct {
	label, text string
}

// Result returns a headline and, below it, what the reader needs next.
func (t Text) Result(r result.Result) string {
	headline := t.paint(colorOf(r.Verdict), fmt.Sprintf("%-5s", strings.ToUpper(string(r.Verdict)))) + " " + Printable(r.ID)
	if where := clusterOf(r); where != "" {
		headline += " " + t.paint(faint, "("+Printable(where)+")")
	}
	return headline + "\n" + indented(t.details(r))
}

func indented(details []detail) string {
	var out strings.Builder
	for _, line := range details {
		fmt.Fprintf(&out, "      %-12s%s\n", line.label+":", strings.ReplaceAll(Printable(line.text), "\n", "\n"+strings.Repeat(" ", 18)))
	}
	return out.String()
}

func clusterOf(r result.Result) string {
	text := strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Provider, r.Kubernetes, strings.Join(r.Profiles, "+")))
	if r.SELinuxPolicy != nil {
		text += fmt.Sprintf("; policy %s %.12s", r.SELinuxPolicy.Name, r.SELinuxPolicy.Checksum)
	}
	if len(r.Modelled) > 0 {
		text += "; modelled: " + strings.Join(r.Modelled, ", ")
	}
	return text
}

func (t Text) details(r result.Result) []detail {
	var details []detail
	if r.Verdict != result.Pass {
		details = []detail{{"reason", r.Reason}}
	}
	// Causes say all that the unexpected violations, their places and their messages would.
	if len(r.Causes) > 0 {
		details = append(details, causeDetails(r.Causes)...)
	} else if r.Verdict != result.Pass {
		details = append(details, mismatchDetails(r)...)
	}
	if platform := PlatformOf(r); platform.Product != "" && r.WasTested() {
		details = append(details, detail{"platform", platform.Name + ", " + platform.Basis()})
	}
	if known := r.KnownFailure; known != nil {
		details = append(details, detail{"known", fmt.Sprintf("%s, until %s (%s)", known.Link, known.Expires, known.Standing)})
	}
	if r.Flaky && len(r.Earlier) > 0 {
		details = append(details, detail{"flaky", fmt.Sprintf("it passed at attempt %d; before that: %s", r.Attempts, r.Earlier[len(r.Earlier)-1].Reason)})
	}
	details = slices.Concat(details, stepDetails(r), workloadDetails(r), otherViolations(r), locationDetails(r), benchmarkDetails(r.CIS))
	for _, warning := range policyWarnings(r) {
		details = append(details, detail{"warning", warning.String() + ": " + warning.Message})
	}
	details = append(details, gapDetails(r)...)
	for _, object := range r.NotChecked {
		details = append(details, detail{"unchecked", object.Object + " (" + object.Reason + ")"})
	}
	if r.Verdict == result.Pass || r.Verdict == result.Skip {
		return details
	}
	if len(r.Causes) == 0 {
		details = append(details, messages(slices.Concat(r.Violations, r.UnexpectedWarnings))...)
	}
	if r.Artifacts != "" && t.Artifacts != "" {
		details = append(details, detail{"evidence", filepath.Join(t.Artifacts, r.Artifacts)})
	}
	if len(r.Rerun) > 0 {
		details = append(details, detail{"rerun", Command(r.Rerun)})
	}
	return details
}

// stepDetails lists the steps that have a name.
func stepDetails(r result.Result) (details []detail) {
	for i, step := range r.Steps {
		if step.Name != "" {
			details = append(details, detail{fmt.Sprint("step ", i+1), string(step.Verdict) + ": " + step.Name})
		}
	}
	return details
}

// policyWarnings leaves out the warnings of Pod Security, which repeat its refusals.
func policyWarnings(r result.Result) []violation.Violation {
	return slices.DeleteFunc(slices.Clone(r.Warnings), func(one violation.Violation) bool { return one.Source == "" || one.Source == violation.PSA })
}

func gapDetails(r result.Result) (details []detail) {
	for _, gap := range r.Gaps {
		details = append(details, detail{"gap", gap.Object + ": " + gap.Reason + "\nto accept it: " + verdict.AcceptFlag(gap)})
	}
	for _, gap := range r.Accepted {
		details = append(details, detail{"accepted", gap.Object + ": " + gap.Reason})
	}
	return details
}

func mismatchDetails(r result.Result) []detail {
	return slices.Concat(
		violationDetails("missing", "", r.Missing), violationDetails("unexpected", "", r.Unexpected),
		violationDetails("missing", "warning ", r.MissingWarnings), violationDetails("unexpected", "warning ", r.UnexpectedWarnings),
	)
}

func violationDetails(label, prefix string, list []violation.Violation) []detail {
	details := make([]detail, len(list))
	for i, v := range list {
		details[i] = detail{label, prefix + v.String()}
		// An entry can be missing for its message alone.
		if label == "missing" && v.Message != "" && !strings.Contains(details[i].text, v.Message) {
			details[i].text += ` with the message "` + v.Message + `"`
		}
	}
	return details
}

// maxWorkloadLines keeps a case of a thousand workloads from burying its reason.
const maxWorkloadLines = 20

func workloadDetails(r result.Result) []detail {
	var details []detail
	for i, workload := range r.Workloads {
		if i == maxWorkloadLines {
			return append(details, detail{"and", fmt.Sprintf("%d more workloads, listed in results.json", len(r.Workloads)-i)})
		}
		var text strings.Builder
		text.WriteString(workload.Workload)
		if names := ruleNames(r.Violations, workload.Workload); names != "" && isStopped(workload) {
			text.WriteString(" by " + names)
		}
		if names := ruleNames(r.Exempted, workload.Workload); names != "" {
			text.WriteString(", exempt from " + names)
		}
		if workload.NearestSCC != "" {
			text.WriteString(" (the nearest SCC is " + workload.NearestSCC + ")")
		}
		separator := "; its pods never reached "
		for _, layer := range workload.NotReached {
			text.WriteString(separator + string(layer))
			separator = ", "
		}
		details = append(details, detail{string(workload.State), text.String()})
	}
	return details
}

func isStopped(workload result.Workload) bool {
	return workload.State == result.Blocked || workload.State == result.Stuck
}

// otherViolations lists the violations of a node, of earlier steps, and of workloads that run despite them.
func otherViolations(r result.Result) []detail {
	var details []detail
	stopped := map[string]bool{}
	for _, workload := range r.Workloads {
		stopped[workload.Workload] = stopped[workload.Workload] || isStopped(workload)
	}
	for _, v := range r.Violations {
		if v.Workload == "" {
			details = append(details, detail{"blocked", "the node by " + v.Name()})
		} else if !stopped[v.Workload] && len(details) < maxWorkloadLines {
			details = append(details, detail{labelOf(r, v), v.String()})
		}
		if v.Diagnosis != nil {
			details = append(details, detail{"diagnosis", string(v.Diagnosis.Cause) + ": " + v.Diagnosis.Detail})
		}
	}
	return details
}

func labelOf(r result.Result, v violation.Violation) string {
	if v.Source == violation.SELinux && len(r.Steps) <= 1 {
		return "denied"
	}
	return "earlier"
}

func benchmarkDetails(controls []result.CISControl) []detail {
	if len(controls) == 0 {
		return nil
	}
	counts := map[result.Compliance]int{}
	var unmet []string
	for _, control := range controls {
		counts[control.Status]++
		if control.Status == result.Unmet {
			unmet = append(unmet, control.ID)
		}
	}
	text := fmt.Sprintf("%s: %d pass, %d not applicable, %d fail %v", controls[0].Benchmark, counts[result.Met], counts[result.NotApplicable], len(unmet), unmet)
	return []detail{{"benchmark", text}}
}

func ruleNames(list []violation.Violation, workload string) string {
	var names []string
	for _, v := range list {
		if v.Workload == workload {
			names = append(names, v.Name())
		}
	}
	return strings.Join(names, ", ")
}

func messages(list []violation.Violation) []detail {
	var details []detail
	for _, v := range list {
		if line := (detail{"message", v.Message}); v.Message != "" && !slices.Contains(details, line) && len(details) < maxWorkloadLines {
			details = append(details, line)
		}
	}
	return details
}

// Summary returns the run's closing line.
func (t Text) Summary(results resultfile.Results) string {
	text := fmt.Sprintf("%d passed, %d failed", results.Count(result.Pass), results.Count(result.Fail))
	if count := results.Excused(); count > 0 {
		text += fmt.Sprintf(" (%d known)", count)
	}
	if count := results.Count(result.Skip); count > 0 {
		text += fmt.Sprintf(", %d skipped", count)
	}
	if count := results.Count(result.Error); count > 0 {
		text += fmt.Sprintf(", %d could not be tested", count)
	}
	if waived := Waived(results); waived != "" {
		text += "; " + waived
	}
	var advice string
	if results.Count(result.Skip) > 0 && results.Count(result.Pass) > 0 && !results.AllowSkips && !results.Strict && !results.NeedsEveryCase {
		advice = "A skip is no success. To let cases that cannot run here go untested, add --allow-skips.\n"
	}
	return leftOut(results.LeftOut) + advice + t.paint(colorOf(results.Overall()), text) + "\n"
}

// leftOut lists each reason for leaving cases out once, with its cases.
func leftOut(cases []resultfile.LeftOut) string {
	if len(cases) == 0 {
		return ""
	}
	var reasons []string
	ids := map[string][]string{}
	for _, one := range cases {
		if ids[one.Reason] == nil {
			reasons = append(reasons, one.Reason)
		}
		ids[one.Reason] = append(ids[one.Reason], one.ID)
	}
	var details []detail
	for _, reason := range reasons {
		details = append(details, detail{"because", reason}, detail{"left out", strings.Join(ids[reason], "\n")})
	}
	return fmt.Sprintf("Left out, since this machine cannot run them: %d\n%s", len(cases), indented(details))
}

func locationDetails(r result.Result) (details []detail) {
	for _, workload := range r.Workloads {
		isExplained := workload.State == result.Blocked && len(r.Causes) > 0
		if !isStopped(workload) || isExplained || len(details) == maxWorkloadLines || len(r.Locations) == 0 {
			continue
		}
		if at := r.Locate(violation.Violation{Workload: workload.Workload}); at.File != "" {
			details = append(details, detail{"written", fmt.Sprintf("%s:%d: %s", at.File, at.Line, workload.Workload)})
		}
	}
	return details
}
