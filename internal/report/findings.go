package report

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
)

// severity has SARIF's names.
type severity string

const (
	severityError   severity = "error"
	severityWarning severity = "warning"
	severityNote    severity = "note"
)

// finding is a remark on a line of the user's files, for SARIF and GitHub's annotations.
type finding struct {
	severity          severity
	rule, explanation string
	at                result.Location
	// local is the path of at.File on this machine.
	local   string
	subject string
	// clusters are those on which it was found.
	clusters []string
}

func (f finding) text() string {
	return fmt.Sprintf("%s (%s). %s", f.subject, strings.Join(f.clusters, "; "), f.explanation)
}

// findingsOf returns each finding once, with all the clusters on which it was found.
func findingsOf(results resultfile.Results) (findings []finding) {
	indexes := map[string]int{}
	checkout := findCheckout()
	exemption := severityNote
	if results.Strict {
		exemption = severityError
	}
	for _, r := range results.Results {
		locations := map[string][]result.Location{}
		for _, location := range r.Locations {
			locations[location.Workload] = append(locations[location.Workload], location)
		}
		add := func(level severity, one violation.Violation, rule, subject, explanation string) {
			at := result.Result{Locations: locations[one.Workload]}.Locate(one)
			local := at.File
			at.File = checkout.pathOf(at.File)
			key := fmt.Sprint(rule, subject, at)
			if _, isKnown := indexes[key]; !isKnown {
				indexes[key] = len(findings)
				findings = append(findings, finding{severity: level, rule: rule, explanation: explanation, at: at, local: local, subject: subject})
			}
			findings[indexes[key]].clusters = append(findings[indexes[key]].clusters, r.Kubernetes+" "+strings.Join(r.Profiles, "+"))
		}
		for _, one := range r.Violations {
			add(severityError, one, one.Name(), one.String(), rules.Explain(one))
		}
		for _, one := range r.Exempted {
			add(exemption, one, one.Name(), "Admitted only by an exemption, a label or a grant: "+one.String(), rules.Explain(one))
		}
		for _, one := range policyWarnings(r) {
			add(severityWarning, one, one.Name(), "Warned of: "+one.String(), rules.Explain(one))
		}
		addGap := func(level severity, gap result.Gap, subject string) {
			if len(locations[gap.Object]) == 0 {
				locations[gap.Object] = []result.Location{{Workload: gap.Object, File: gap.File, Line: 1}}
			}
			add(level, violation.Violation{Workload: gap.Object}, "gauntlet/not-checked", subject, "It may make or refuse a pod, and nothing judged it.")
		}
		for _, gap := range r.Gaps {
			addGap(severityError, gap, gap.Object+": "+gap.Reason+". To accept it: "+verdict.AcceptFlag(gap))
		}
		for _, gap := range r.Accepted {
			addGap(severityNote, gap, "Accepted: "+gap.Object+": "+gap.Reason)
		}
		for _, workload := range r.Workloads {
			if workload.State == result.Stuck {
				add(severityWarning, violation.Violation{Workload: workload.Workload}, "gauntlet/stuck", workload.Workload+": "+workload.Reason,
					"Something other than a policy stopped the workload, so it was not checked.")
			}
		}
	}
	return findings
}

// Annotations writes GitHub's workflow commands, which show at a line of a pull request.
func Annotations(w io.Writer, results resultfile.Results) error {
	inText := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	inProperty := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	commands := map[severity]string{severityError: "error", severityWarning: "warning", severityNote: "notice"}
	var text strings.Builder
	for _, f := range findingsOf(results) {
		fmt.Fprintf(&text, "::%s file=%s,line=%d,title=%s::%s\n",
			commands[f.severity], inProperty.Replace(Printable(filepath.ToSlash(f.at.File))), f.at.Line, inProperty.Replace(Printable(f.rule)), inText.Replace(Printable(f.text())))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
