// Package fix proposes the least change that gets refused workloads admitted. Only a cluster can say whether it does.
package fix

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psa"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/runtime"
)

// Search finds a fix for a case in rounds, since a pod that gets past one refusal may meet the next.
type Search struct {
	Case scenario.Case
	// Others are the objects of the run's other cases, which a change to a namespace or an account reaches too.
	Others []manifest.Object
	// KeepPods forbids changes to the pods' security contexts, for programs that need what they ask for.
	KeepPods bool
	// Obstacle says why a workload has no fix, if Next knows why.
	Obstacle string

	// refused has all that each workload has been refused for.
	refused map[string][]violation.Violation
	// kept has the workloads that a change to their pods did not help. exempt has the namespaces that a label did not help.
	kept, exempt map[string]bool
	changes      []result.Change
}

// Next takes what was observed with the last changes, or with none at first. It returns the next changes to try, or nil if it has no more.
func (s *Search) Next(observed result.Observation) ([]result.Change, error) {
	s.learn(observed)
	changes, err := s.propose()
	if err != nil || reflect.DeepEqual(changes, s.changes) {
		return nil, err
	}
	s.changes = changes
	return changes, nil
}

func (s *Search) learn(observed result.Observation) {
	if s.refused == nil {
		s.refused = map[string][]violation.Violation{}
		s.kept = map[string]bool{}
		s.exempt = map[string]bool{}
	}
	for _, one := range observed.Violations {
		isRepeat := slices.ContainsFunc(s.refused[one.Workload], func(earlier violation.Violation) bool { return isSameFault(earlier, one) })
		namespace := namespaceOf(one.Workload)
		switch {
		case s.hasChanged(result.SecurityContext, one.Workload) && (isRepeat || s.isBeyondRemedy(one)):
			s.kept[one.Workload] = true
		case one.Source == violation.PSA && isRepeat && s.hasChanged(result.NamespaceLabel, "Namespace/"+namespace):
			s.exempt[namespace] = true
		}
		if !isRepeat {
			s.refused[one.Workload] = append(s.refused[one.Workload], one)
		}
	}
	for _, workload := range observed.Workloads {
		if workload.State == result.Stuck && s.hasChanged(result.SecurityContext, workload.Workload) {
			s.kept[workload.Workload] = true
		}
	}
}

// isSameFault tells a program's crashes apart by what it tried, since it may get past one folder and fail at the next.
func isSameFault(a, b violation.Violation) bool {
	return a.String() == b.String() && (a.Source != violation.Runtime || runtime.AttemptOf(a).Key() == runtime.AttemptOf(b).Key())
}

// isBeyondRemedy reports whether a program crashes in a way that no further change to its pod mends.
func (s *Search) isBeyondRemedy(one violation.Violation) bool {
	if one.Source != violation.Runtime {
		return false
	}
	template, err := s.find(one.Workload).Template()
	return err != nil || runtime.RemedyFor(one, &template.Spec).Apply == nil
}

func (s *Search) hasChanged(kind result.ChangeKind, object string) bool {
	return slices.ContainsFunc(s.changes, func(change result.Change) bool { return change.Kind == kind && change.Object == object })
}

func namespaceOf(workload string) string {
	namespace, _, _ := strings.Cut(workload, "/")
	return namespace
}

// workload is a workload that was refused.
type workload struct {
	id string
	// object has no body if an operator made the workload.
	object     manifest.Object
	template   corev1.PodTemplateSpec
	violations []violation.Violation
	isKept     bool
}

func (s *Search) workloads() (all []workload, err error) {
	for _, id := range slices.Sorted(maps.Keys(s.refused)) {
		w := workload{id: id, violations: s.refused[id]}
		// A custom resource takes no strategic merge patch, so its pods are left as an operator's are.
		if object := s.find(id); object.Body != nil && object.Role() == manifest.Workload {
			w.object = object
			if w.template, err = w.object.Template(); err != nil {
				return nil, err
			}
		}
		w.isKept = s.KeepPods || s.kept[id] || w.object.Body == nil
		if w.isKept {
			// The kubelet's violations were of the changed pod, and do not apply to the original.
			w.violations = slices.DeleteFunc(slices.Clone(w.violations), func(one violation.Violation) bool { return one.Source == violation.Kubelet })
		}
		all = append(all, w)
	}
	return all, nil
}

func (s *Search) find(id string) manifest.Object {
	for _, object := range s.Case.Objects() {
		if object.ID() == id {
			return object
		}
	}
	return manifest.Object{}
}

func (s *Search) propose() (changes []result.Change, _ error) {
	workloads, err := s.workloads()
	if err != nil {
		return nil, err
	}
	levels := map[string]api.Level{}
	for _, w := range workloads {
		namespace := namespaceOf(w.id)
		if level := w.neededLevel(); level != "" && levels[namespace] != api.LevelPrivileged {
			levels[namespace] = level
		}
	}
	var others []result.Change
	for _, w := range workloads {
		grant, err := s.grant(w)
		if err != nil {
			return nil, err
		}
		patch, err := w.mend(w.toMend(levels[namespaceOf(w.id)], len(grant) > 0))
		if err != nil {
			return nil, err
		}
		openings, err := w.openings()
		if err != nil {
			return nil, err
		}
		changes = append(changes, patch...)
		others = slices.Concat(others, openings, grant)
	}
	for _, namespace := range slices.Sorted(maps.Keys(levels)) {
		change, err := s.relax(namespace, levels[namespace])
		if err != nil {
			return nil, err
		}
		changes = append(changes, s.withFreed(change, namespace, levels[namespace], workloads))
	}
	return append(changes, others...), nil
}

// toMend returns the violations that neither the namespace's new level nor a grant takes care of.
func (w workload) toMend(level api.Level, isGranted bool) (left []violation.Violation) {
	for _, one := range w.violations {
		// At the level restricted, these checks replace the baseline checks of the same name, which apply again at baseline.
		if level == api.LevelBaseline && one.Source == violation.PSA {
			one.Rule = strings.NewReplacer("procMount_restricted", "procMount", "_restricted", "_baseline").Replace(one.Rule)
		}
		isRelaxed := one.Source == violation.PSA && (level == api.LevelPrivileged || level == api.LevelBaseline && psa.IsRestrictedOnly(one))
		if !w.isKept && !isRelaxed && (!isGranted || !needsPolicy(one)) {
			left = append(left, one)
		}
	}
	return left
}

// Outcome describes a fix by its changes and by the result of the case that tried them.
func Outcome(changes []result.Change, tried result.Result) *result.Fix {
	return &result.Fix{Changes: changes, Verdict: tried.Verdict, State: tried.State, Reason: tried.Reason, Violations: tried.Violations, Modelled: tried.Modelled}
}
