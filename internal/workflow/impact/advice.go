package impact

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/report"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// The files that impact proposes.
const (
	labelsFile    = "namespace-labels.yaml"
	admissionFile = "admission.yaml"
	rancherFile   = "rancher-psact.yaml"
)

func proposedFiles() []string {
	return []string{labelsFile, admissionFile, rancherFile}
}

// draft is a way to configure Pod Security, which is changed until a real API server admits every pod under it.
type draft interface {
	// render returns its files, and a trial that is made from their text.
	render() ([]proposedFile, trial, error)
	// relax gives way to namespaces whose pods were refused, and reports whether it could.
	relax(namespaces []string) bool
}

type proposedFile struct {
	name, summary string
	content       []byte
}

func (s *study) enforcesPodSecurity() bool {
	settings := s.target.Profile.PodSecurity
	return settings != nil && settings.Enforce.Level != admission.LevelPrivileged
}

// drafts returns those that can be made, and why any other cannot.
func (s *study) drafts() (_ []draft, whyNot string) {
	labels := &labelsDraft{study: s}
	switch {
	case len(s.unaccepted(s.cluster.Gaps)) > 0:
		return nil, "No file is proposed, since it could break what was not read. Close the gaps above, or accept them."
	case len(s.cluster.Pods) == 0:
		return nil, "No file is proposed, since there is no pod to try it with."
	case len(s.Source.Namespaces) > 0:
		return []draft{labels}, "No admission file is proposed, since that is for the whole cluster. For one, leave out --namespace."
	case !s.enforcesPodSecurity():
		return []draft{labels}, "No admission file is proposed, since the target enforces no level of Pod Security."
	default:
		return []draft{labels, s.newAdmissionDraft()}, ""
	}
}

// advise finds what each refused workload needs, and writes the files that have passed their trial.
func (s *study) advise() (proposal report.Proposal, _ error) {
	drafts, whyNot := s.drafts()
	proposal.WhyNot = whyNot
	changed, err := s.newChanges()
	if err != nil {
		return proposal, err
	}
	var beside []scenario.Case
	if len(changed.attempts) > 0 {
		beside = append(beside, changed.Case)
	}
	for len(drafts)+len(beside) > 0 {
		var tried []result.Result
		if drafts, tried, err = s.tryDrafts(drafts, beside, &proposal); err == nil && len(beside) > 0 {
			s.needs, err = changed.read(tried[0])
		}
		if err != nil {
			return proposal, err
		}
		beside = nil
	}
	return proposal, nil
}

// tryDrafts writes the files of each draft under which no pod is refused, and returns the others, relaxed. It also runs the cases beside,
// and returns their results.
func (s *study) tryDrafts(drafts []draft, beside []scenario.Case, proposal *report.Proposal) (relaxed []draft, _ []result.Result, err error) {
	files := make([][]proposedFile, len(drafts))
	trials := make([]trial, len(drafts))
	var cases []scenario.Case
	for i, one := range drafts {
		if files[i], trials[i], err = one.render(); err != nil {
			return nil, nil, err
		}
		cases = append(cases, trials[i].Case)
	}
	tried, err := s.trials.Try(slices.Concat(cases, beside))
	if err != nil {
		return nil, nil, err
	}
	for i, one := range drafts {
		outcome, answers := trials[i].read(tried[i])
		switch refused := s.refusedByPodSecurity(answers); {
		case answers == nil:
			err = errors.Join(err, fmt.Errorf("trying %s: %s", files[i][0].name, outcome.Reason))
		case len(refused) == 0:
			err = errors.Join(err, s.write(files[i], proposal))
		case one.relax(refused):
			relaxed = append(relaxed, one)
		default:
			err = errors.Join(err, fmt.Errorf("trying %s: Pod Security still refuses pods in %s", files[i][0].name, strings.Join(refused, ", ")))
		}
	}
	return relaxed, tried[len(drafts):], err
}

// podsOnly returns the cluster's pods without their Jobs, which Pod Security does not refuse.
func (s *study) podsOnly() []census.Pod {
	pods := slices.Clone(s.cluster.Pods)
	for i := range pods {
		pods[i].Job = manifest.Object{}
	}
	return pods
}

// refusedByPodSecurity takes an answer for each of the cluster's pods, and returns the namespaces.
func (s *study) refusedByPodSecurity(answers []answer) (namespaces []string) {
	for i, one := range answers {
		if hasPodSecurity(one.violations) {
			namespaces = append(namespaces, s.cluster.Pods[i].Namespace)
		}
	}
	return sorted.Set(namespaces)
}

func hasPodSecurity(found []violation.Violation) bool {
	return slices.ContainsFunc(found, func(one violation.Violation) bool { return one.Source == violation.PSA })
}

func (s *study) write(files []proposedFile, proposal *report.Proposal) error {
	folder := s.trials.Execution.Folder
	for _, file := range files {
		if err := folder.Write(file.name, file.content); err != nil {
			return err
		}
		proposal.Files = append(proposal.Files, report.ProposedFile{Path: filepath.Join(folder.Dir, file.name), Summary: file.summary})
	}
	return nil
}
