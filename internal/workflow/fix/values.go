package fix

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/rules"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/values"
)

// ValuesSearch finds the fewest values that get a chart's refused workloads through. It works in rounds. It first adds values until the
// cluster admits every workload that values can help, and then leaves each value out in turn.
type ValuesSearch struct {
	Release chart.Release
	Server  chart.Server
	// Before is the result with no values added.
	Before result.Result

	settings []values.Setting
	// last is the result with the current settings.
	last result.Result
	// unfixed has the reason for each workload that values cannot help.
	unfixed map[string]string
	// hardened has the workloads for which every remedy has been tried against a policy.
	hardened map[string]bool
	// trying are the sets of values that Next has asked for. While values are being added, there is one.
	trying [][]values.Setting
	// additions counts the rounds that have added values. isPruning is set after the last of them, and isDone after the last of all.
	additions         int
	isPruning, isDone bool
	// unproved says why one of the tries that left a value out could not be judged.
	unproved string
	// fallback is the set with only one needless value left out, in case they cannot all go together.
	fallback *proved
}

// proved is a set of values, and the result with them.
type proved struct {
	settings []values.Setting
	outcome  result.Result
}

// mostAdditions exceeds the number of layers that can refuse a pod.
const mostAdditions = 6

// Next takes the results for the layers that it last returned, in their order. It returns the layers of values to try next, if any.
func (s *ValuesSearch) Next(ctx context.Context, tried []result.Result) (layers []json.RawMessage, err error) {
	switch {
	case s.unfixed == nil:
		s.unfixed = map[string]string{}
		s.hardened = map[string]bool{}
		s.last = s.Before
		err = s.add(ctx)
	case !s.isPruning:
		s.settings = s.trying[0]
		s.last = tried[0]
		err = s.add(ctx)
	case s.fallback != nil:
		s.settle(tried[0])
	default:
		s.prune(tried)
	}
	s.isDone = len(s.trying) == 0 && err == nil
	for _, settings := range s.trying {
		layers = append(layers, values.Layer(settings))
	}
	return layers, err
}

// WithValues returns a release with one more layer of values.
func WithValues(release chart.Release, layer json.RawMessage) chart.Release {
	release.Values = append(slices.Clip(release.Values), layer)
	return release
}

// add tries more values for the workloads that are still refused, or else begins to prune.
func (s *ValuesSearch) add(ctx context.Context) error {
	s.trying = nil
	s.additions++
	refused := slices.DeleteFunc(slices.Clone(s.last.Violations), func(one violation.Violation) bool { return s.unfixed[one.Workload] != "" })
	settings := slices.Clone(s.settings)
	if len(refused) > 0 && s.additions <= mostAdditions {
		inspected, err := values.Inspect(ctx, WithValues(s.Release, values.Layer(s.settings)), s.Server, []string{"securityContext"})
		if err != nil {
			return err
		}
		for _, workload := range workloadsOf(refused) {
			found, err := s.settingsFor(ctx, inspected, workload)
			if err != nil {
				return err
			}
			settings = withSettings(settings, found)
		}
	}
	if !reflect.DeepEqual(settings, s.settings) {
		s.trying = [][]values.Setting{settings}
		return nil
	}
	s.isPruning = true
	if len(s.fixed()) > 0 && s.works(s.last) {
		s.leaveEachOut()
	} else {
		s.settings = nil
	}
	return nil
}

func workloadsOf(violations []violation.Violation) (ids []string) {
	for _, one := range violations {
		ids = append(ids, one.Workload)
	}
	return sorted.Set(ids)
}

// withSettings adds settings. One replaces those at or below its key.
func withSettings(settings, added []values.Setting) []values.Setting {
	for _, one := range added {
		if !slices.ContainsFunc(settings, func(other values.Setting) bool { return reflect.DeepEqual(other, one) }) {
			settings = append(slices.DeleteFunc(settings, func(other values.Setting) bool { return other.Key.HasPrefix(one.Key) }), one)
		}
	}
	return settings
}

// settingsFor returns the values that a refused workload needs. If there are none, it records why.
func (s *ValuesSearch) settingsFor(ctx context.Context, inspected *values.Chart, workload string) (settings []values.Setting, _ error) {
	template, isKnown := inspected.Template(workload)
	if !isKnown {
		s.unfixed[workload] = "it is no workload that the chart renders for an install"
		return nil, nil
	}
	wishes, obstacle := s.wishesOf(workload, template)
	outcomes, err := inspected.Reach(ctx, wishes)
	var reasons []string
	for _, outcome := range outcomes {
		settings = append(settings, outcome.Settings...)
		if outcome.Reason != "" {
			reasons = append(reasons, outcome.Reason)
		}
	}
	if len(settings) == 0 {
		s.unfixed[workload] = cmp.Or(strings.Join(reasons, "\n"), obstacle)
	}
	return settings, err
}

// wishesOf returns the changes that a workload's violations call for, and what stands in the way if there are none.
func (s *ValuesSearch) wishesOf(workload string, template corev1.PodTemplateSpec) (wishes []values.Wish, obstacle string) {
	var changes []fieldpath.Change
	var needsNode, ofPolicies []string
	for _, one := range s.last.Violations {
		switch known, isMendable := rules.RemedyFor(one); {
		case one.Workload != workload:
		case isMendable:
			changes = append(changes, known.ChangesTo(template, one)...)
		case slices.Contains([]violation.Source{violation.VAP, violation.Gatekeeper, violation.Kyverno}, one.Source):
			ofPolicies = append(ofPolicies, one.Name())
		default:
			needsNode = append(needsNode, one.Name())
		}
	}
	if len(needsNode) > 0 {
		return nil, "no change to its security context ends " + strings.Join(needsNode, ", ")
	}
	// A policy does not say which field it wants. Pruning takes out whatever of this it does not need.
	if len(ofPolicies) > 0 && !s.hardened[workload] {
		s.hardened[workload] = true
		changes = append(changes, rules.Hardening().ChangesTo(template, violation.Violation{})...)
	}
	for _, change := range changes {
		if wish := (values.Wish{Workload: workload, Change: change}); !slices.ContainsFunc(wishes, func(other values.Wish) bool { return slices.Equal(other.Path, wish.Path) }) {
			wishes = append(wishes, wish)
		}
	}
	if len(ofPolicies) > 0 {
		return wishes, "no value for its security context was found that satisfies " + strings.Join(ofPolicies, ", ")
	}
	return wishes, "no change is known for this"
}

// fixed returns the workloads that were refused, and that get through with the current settings.
func (s *ValuesSearch) fixed() []string {
	return slices.DeleteFunc(workloadsOf(s.Before.Violations), func(workload string) bool { return !getsThrough(s.last, workload) })
}

func getsThrough(r result.Result, id string) bool {
	return slices.ContainsFunc(r.Workloads, func(workload result.Workload) bool {
		return workload.Workload == id && (workload.State == result.Admitted || workload.State == result.Ready)
	}) && !slices.Contains(workloadsOf(r.Violations), id)
}

// works reports whether a try gets the fixed workloads through, and all that got through with no values added. Nothing else may be
// refused or stuck that was not so before.
func (s *ValuesSearch) works(tried result.Result) bool {
	wanted := s.fixed()
	known := workloadsOf(s.Before.Violations)
	for _, workload := range s.Before.Workloads {
		known = append(known, workload.Workload)
		if getsThrough(s.Before, workload.Workload) {
			wanted = append(wanted, workload.Workload)
		}
	}
	for _, workload := range tried.Workloads {
		if !slices.Contains(known, workload.Workload) {
			wanted = append(wanted, workload.Workload)
		}
	}
	return wasJudged(tried) && !slices.ContainsFunc(wanted, func(workload string) bool { return !getsThrough(tried, workload) })
}

func wasJudged(r result.Result) bool {
	return r.WasTested() || verdict.HasOnlyGaps(r)
}

// leaveEachOut asks for the settings without each one in turn. A single one is known to be needed.
func (s *ValuesSearch) leaveEachOut() {
	s.trying = nil
	for i := 0; len(s.settings) > 1 && i < len(s.settings); i++ {
		s.trying = append(s.trying, slices.Delete(slices.Clone(s.settings), i, i+1))
	}
}

// prune drops the values that the chart has got through without.
func (s *ValuesSearch) prune(tried []result.Result) {
	var needed []values.Setting
	s.unproved = ""
	for i, outcome := range tried {
		if !wasJudged(outcome) {
			s.unproved = outcome.Reason
		}
		if !s.works(outcome) {
			needed = append(needed, s.settings[i])
		} else if s.fallback == nil {
			s.fallback = &proved{settings: s.trying[i], outcome: outcome}
		}
	}
	switch {
	case s.fallback == nil:
		s.trying = nil
	case len(needed) == len(s.fallback.settings):
		s.settle(result.Result{})
	default:
		s.trying = [][]values.Setting{needed}
	}
}

// settle takes the try with no needless value if it has worked, and otherwise the fallback. Then it checks again that all are needed.
func (s *ValuesSearch) settle(tried result.Result) {
	next := *s.fallback
	if s.works(tried) {
		next = proved{settings: s.trying[0], outcome: tried}
	}
	s.settings = next.settings
	s.last = next.outcome
	s.fallback = nil
	s.leaveEachOut()
}

// Outcome returns what the search has found, and the values as a layer. The layer is nil if no values help.
func (s *ValuesSearch) Outcome() (*result.FixValues, json.RawMessage) {
	found := &result.FixValues{Values: []result.Value{}, Fixed: []string{}}
	if s.isDone && len(s.settings) > 0 {
		found.Fixed = s.fixed()
		found.MayNotBeFewest = s.unproved
		found.State = result.Admitted
		if slices.ContainsFunc(s.last.Workloads, func(workload result.Workload) bool { return workload.State == result.Ready }) {
			found.State = result.Ready
		}
		for _, setting := range s.settings {
			encoded, _ := json.Marshal(setting.Value) // it was decoded from JSON
			found.Values = append(found.Values, result.Value{Key: setting.Key.String(), Value: encoded})
		}
		slices.SortFunc(found.Values, func(a, b result.Value) int { return strings.Compare(a.Key, b.Key) })
	}
	for _, workload := range workloadsOf(s.Before.Violations) {
		if !slices.Contains(found.Fixed, workload) {
			found.Unfixed = append(found.Unfixed, result.Unfixed{Workload: workload, Reason: cmp.Or(s.unfixed[workload], "the values that were tried did not help: "+s.last.Reason)})
		}
	}
	if len(found.Fixed) == 0 {
		return found, nil
	}
	return found, values.Layer(s.settings)
}
