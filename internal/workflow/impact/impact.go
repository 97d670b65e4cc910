// Package impact says what would break if a cluster were hardened, and writes the files that harden it as far as it can go.
package impact

import (
	"errors"
	"io"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/exit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/planner"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/report/artifacts"
	"github.com/gauntlet-e2e/gauntlet/internal/report/display"
	"github.com/gauntlet-e2e/gauntlet/internal/report/resultfile"
)

// Target is the hardening that the user asks about.
type Target struct {
	// Cluster has no policies in its profile. They go in after the namespaces and accounts, which exist already and so cannot be refused.
	scenario.Cluster
	Request  profile.Request
	Policies []manifest.Object
	// IsVersionNamed is set if the user has chosen the version.
	IsVersionNamed bool
}

// Options say what to read, and what to hold it to.
type Options struct {
	Source Source
	// Target is given the source's version, which is zero if a dump does not show it.
	Target func(source release.Version) (Target, error)
	Accept []verdict.Acceptance
	// Version is gauntlet's own, for the SARIF report.
	Version string
	// Rerun is the command without its --namespace.
	Rerun []string
}

// Run reads the cluster, judges its pods, and writes the reports and the proposed files. With the results comes an error that carries the
// exit status. There are none if the input is wrong or cannot be had.
func Run(interrupts execute.Interrupts, e *execute.Execution, options Options) (resultfile.Results, error) {
	screen := display.New(e.Output, e.Settings.Artifacts)
	defer screen.Close()
	trials, err := e.Begin(interrupts, screen, slices.Concat(artifacts.Reports(), proposedFiles(), trialDirs()))
	if err != nil {
		return resultfile.Results{}, err
	}
	defer e.Folder.Release()

	s := &study{Options: options, trials: trials}
	if s.cluster, s.target, err = options.Source.read(interrupts.Stop, options.Target, screen); err != nil {
		return resultfile.Results{}, err
	}
	fault := s.judge()
	if s.observed.HasBadInput() {
		return resultfile.Results{}, exit.Error{Status: exit.BadInput, Cause: errors.New(s.observed.Reason)}
	}
	var proposal report.Proposal
	if fault == nil {
		proposal, fault = s.advise()
	}
	results := e.Document(s.results())
	fault = errors.Join(fault, e.Folder.WriteResults(results), e.Folder.WriteReports(results, report.Conclude(results)),
		e.Folder.Render(artifacts.SARIFFile, func(out io.Writer) error { return report.SARIF(out, results, options.Version) }))
	screen.Close()
	screen.Impact(results, proposal)
	return results, execute.StatusFor(results.Overall(), fault)
}

// study is one run, with what it has learned so far.
type study struct {
	Options
	cluster census.Cluster
	target  Target
	trials  execute.FollowUp

	// observed is the result of all the pods under the target, and answers has each pod's part of it, in the order of the pods.
	observed result.Result
	answers  []answer
	levels   levels
	// needs is by workload.
	needs map[string]result.Need
}

// judge sends every pod to the target, and to each level of Pod Security.
func (s *study) judge() error {
	s.observed = planner.Blank(plan.Group{Cluster: s.target.Cluster}, scenario.Case{})
	if len(s.cluster.Pods) == 0 {
		return nil
	}
	underTarget, err := s.targetTrial()
	if err != nil {
		return err
	}
	probe, err := newLevelProbe(s.cluster.Pods, s.target)
	if err != nil {
		return err
	}
	tried, err := s.trials.Try(append(probe.cases(), underTarget.Case))
	if len(tried) == 0 {
		return err
	}
	last := len(tried) - 1
	s.observed, s.answers = underTarget.read(tried[last])
	if s.answers == nil {
		return errors.Join(err, errors.New(s.observed.Reason))
	}
	var levelsErr error
	s.levels, levelsErr = probe.read(s.cluster, tried[:last])
	for _, gap := range s.unaccepted(s.cluster.WorkloadGaps) {
		delete(s.levels, namespaceOf(gap.Object))
	}
	if len(s.unaccepted(s.cluster.Gaps)) > 0 {
		s.levels = nil
	}
	return errors.Join(err, levelsErr)
}

func (s *study) unaccepted(gaps []result.Gap) []result.Gap {
	return verdict.AddGaps(result.Result{}, gaps, s.Accept).Gaps
}
