package repro

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/builtin"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/fix"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

// Omissions returns a skipped result for each part of the report that was not rebuilt. file is the name of the report.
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
		for _, one := range omission.Violations {
			skip.Missing = append(skip.Missing, withoutText(one))
		}
		skips = append(skips, skip.Ended(result.Skip, reason))
	}
	return skips, err
}

// Amend adds to a case's result what the report leaves open. If the cluster's message lacks a detail of the report's, it shows both.
// It also compares the words that only the ticket has, which a scenario may not hold.
func (r Reproduction) Amend(outcome result.Result) result.Result {
	index := slices.IndexFunc(r.Cases, func(c Case) bool { return c.Name == outcome.Case })
	if index < 0 {
		return outcome
	}
	outcome.NotChecked = append(outcome.NotChecked, r.Cases[index].gaps()...)
	for _, w := range r.Cases[index].Workloads {
		for _, reported := range w.Expected {
			outcome = r.comparer().amend(outcome, reported, w)
		}
	}
	for _, reported := range r.Cases[index].HostFaults {
		outcome = r.comparer().amend(outcome, reported, Workload{})
	}
	return outcome
}

func (c comparer) amend(outcome result.Result, reported violation.Violation, w Workload) result.Result {
	isSame := func(one violation.Violation) bool {
		return one.Name() == reported.Name() && one.Workload == reported.Workload
	}
	index := slices.IndexFunc(outcome.Violations, isSame)
	if index < 0 {
		return outcome
	}
	given := outcome.Violations[index]
	differs := isByPolicy(reported) && !c.gives(given, reported, w.names()...) || reported.Source == violation.SCC && hasOtherWording(reported, given, w.IsCut)
	if differs && !slices.ContainsFunc(outcome.Missing, isSame) {
		outcome.Missing = slices.Concat(outcome.Missing, violation.On(reported.Workload, []violation.Violation{withoutText(reported)}))
		if outcome.Verdict == result.Pass || outcome.PassesButForGaps {
			outcome.PassesButForGaps = false
			outcome = outcome.Ended(result.Fail, "the cluster's message is not the report's")
		}
	}
	if slices.ContainsFunc(outcome.Missing, isSame) {
		outcome.Reason = c.withBoth(outcome.Reason, reported, given)
	}
	return outcome
}

// names returns what a policy may print of a made-up workload in the place of the reporter's own.
func (w Workload) names() (names []string) {
	for _, container := range w.Template.Spec.Containers {
		names = append(names, container.Name, container.Image)
	}
	for _, volume := range w.Template.Spec.Volumes {
		if volume.HostPath != nil {
			names = append(names, volume.HostPath.Path)
		}
	}
	return names
}

// WriteReply writes the answer to the ticket. untried are violations of the report that no result is about.
func (r Reproduction) WriteReply(followUp execute.FollowUp, untried []violation.Violation) error {
	reported := r.expected()
	for _, omission := range r.Omitted {
		reported = append(reported, omission.Violations...)
	}
	var answers []result.Result
	for _, one := range followUp.Results {
		// The user's own workload may have faults that the report is not about.
		one.Violations = slices.DeleteFunc(slices.Clone(one.Violations), func(found violation.Violation) bool { return !hasRule(reported, found) })
		if one.Scenario != r.Name || !strings.HasPrefix(one.Case, "fixed") {
			answers = append(answers, one)
		}
	}
	if len(untried) > 0 {
		skip := result.Result{}
		skip.Missing = untried
		answers = append(answers, skip.Ended(result.Skip, "No workload can show that here"))
	}
	folder := followUp.Execution.Folder
	err := folder.Render(artifacts.ReplyFile, func(out io.Writer) error { return report.Reply(out, answers) })
	if err == nil {
		fmt.Fprintf(followUp.Screen, "The answer for the ticket is in %s\n", report.Printable(filepath.Join(folder.Dir, artifacts.ReplyFile)))
	}
	return err
}

// ShowFixes adds the outcome of each fixed case to the result of the case that it fixes, and prints it.
// A fix for something other than the report is no answer, and is left out.
func ShowFixes(followUp execute.FollowUp, built Reproduction) {
	index := func(name string) int {
		return slices.IndexFunc(followUp.Results, func(r result.Result) bool { return r.Case == name })
	}
	for _, c := range built.Cases {
		if len(c.Fix) > 0 && followUp.Results[index(c.Name)].Verdict != result.Fail {
			reported := &followUp.Results[index(c.Name)]
			reported.Fix = fix.Outcome(c.Fix, followUp.Results[index(c.fixedName())])
			followUp.Screen.Fix(*reported)
		}
	}
}

// Dir is the folder, below the artifacts folder, that a reproduction is written to by default.
const Dir = "repro"

// CheckNothingIsLost returns an error if writing the files into dir would replace one with other content.
// Identical files are fine, so the same command can run twice.
func CheckNothingIsLost(dir string, files map[string][]byte) error {
	if info, err := os.Stat(dir); dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil || !info.IsDir() {
		return fmt.Errorf("--out: %s is not a folder; name one, or a new one", dir)
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if content, err := os.ReadFile(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) && !bytes.Equal(content, files[name]) {
			return fmt.Errorf("--out: %s is there already, and would be replaced; remove it, or name another folder", filepath.Join(dir, name))
		}
	}
	return nil
}

// Write puts the files into dir. out is the value of --out; if it is empty, dir is in the artifacts folder.
func Write(followUp execute.FollowUp, out, dir string, files map[string][]byte) error {
	if len(files) == 0 {
		return nil
	}
	// Check again, since a file may have appeared during the run.
	err := CheckNothingIsLost(out, files)
	for name, content := range files {
		if err == nil && out == "" {
			err = followUp.Execution.Folder.Write(Dir+"/"+name, content)
		} else if err == nil {
			err = artifacts.WriteWhole(filepath.Join(dir, name), content)
		}
	}
	if err == nil {
		fmt.Fprintf(followUp.Screen, "\nThe scenario is in %s\n", report.Printable(filepath.Join(dir, ScenarioFile)))
	}
	return err
}
