package impact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/plan"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// scenarioName is the scenario of every result. The case is the namespace.
const scenarioName = "impact"

// namespaceAnswer collects what the pods of one namespace got.
type namespaceAnswer struct {
	result.Observation
	gaps      []result.Gap
	locations []result.Location
	modelled  []string
}

// results returns a result for each namespace. If none could be read, one result has the gaps.
func (s *study) results() (results []result.Result) {
	byNamespace := map[string]*namespaceAnswer{}
	var names []string
	for _, namespace := range s.cluster.Namespaces {
		names = append(names, namespace.Namespace())
		byNamespace[namespace.Namespace()] = &namespaceAnswer{}
	}
	for start, end := 0, 0; start < len(s.answers); start = end {
		for end < len(s.answers) && s.cluster.Pods[end].Workload == s.cluster.Pods[start].Workload {
			end++
		}
		pod := s.cluster.Pods[start]
		byNamespace[pod.Namespace].addWorkload(s.cluster.Pods[start:end], s.answers[start:end], s.needs[pod.Workload])
	}
	for _, gap := range s.cluster.WorkloadGaps {
		if namespace := byNamespace[namespaceOf(gap.Object)]; namespace != nil {
			namespace.gaps = append(namespace.gaps, gap)
		}
	}
	if len(names) == 0 {
		return []result.Result{s.resultOf("all-namespaces", namespaceAnswer{})}
	}
	for _, name := range names {
		results = append(results, s.resultOf(name, *byNamespace[name]))
	}
	return results
}

// addWorkload takes all the pods of one workload.
func (n *namespaceAnswer) addWorkload(pods []census.Pod, answers []answer, need result.Need) {
	id := pods[0].Workload
	workload := result.Workload{Workload: id, State: result.Admitted}
	var found, warnings, exempted []violation.Violation
	var gaps []result.Gap
	addGap := func(pod census.Pod, reason string) {
		gaps = append(gaps, result.Gap{Object: id, Kind: strings.Split(id, "/")[1], File: pod.At.File, Reason: reason, Accept: id})
	}
	for i, pod := range pods {
		answered := answers[i]
		switch {
		case answered.State == result.Stuck:
			addGap(pod, "no policy got to see its pod: "+answered.Reason)
			continue
		case pod.Doubt != "" && answered.State == result.Blocked:
			addGap(pod, pod.Doubt+". It would then be refused")
			continue
		case pod.Doubt != "":
			continue
		case answered.State == result.Blocked:
			workload = result.Workload{Workload: id, State: result.Blocked, NearestSCC: answered.NearestSCC, NotReached: answered.NotReached, Needs: need}
			workload.Reason = blameInjection(pod, answered.violations)
		}
		found = append(found, answered.violations...)
		warnings = append(warnings, answered.warnings...)
		exempted = append(exempted, answered.exempted...)
		if pod.BuiltFrom != "" {
			n.modelled = sorted.Set(n.modelled, []string{"template:" + pod.BuiltFrom})
		}
	}
	// What is refused anyway leaves no question open.
	if workload.State != result.Blocked {
		n.gaps = append(n.gaps, gaps...)
	}
	if len(gaps) < len(pods) {
		n.Workloads = append(n.Workloads, workload)
	}
	merged := func(all []violation.Violation) []violation.Violation {
		return violation.Set(violation.JoinContainers(violation.On(id, all)))
	}
	n.Violations = append(n.Violations, merged(found)...)
	n.Warnings = append(n.Warnings, merged(warnings)...)
	n.Exempted = append(n.Exempted, merged(exempted)...)
	n.locations = append(n.locations, result.Location{Workload: id, File: pods[0].At.File, Line: max(pods[0].At.Line, 1)})
}

// blameInjection names the refused containers that the workload's own manifest lacks, or returns "".
func blameInjection(pod census.Pod, found []violation.Violation) string {
	refused := slices.DeleteFunc(slices.Clone(pod.Injected), func(name string) bool {
		return !slices.ContainsFunc(found, func(one violation.Violation) bool { return slices.Contains(one.Containers, name) })
	})
	if len(refused) == 0 {
		return ""
	}
	return "a webhook injects " + strings.Join(refused, ", ") + ", so change that in the injector"
}

func (s *study) resultOf(namespace string, answered namespaceAnswer) result.Result {
	whole := s.observed
	r := result.Result{
		ID: scenarioName + "/" + namespace, Scenario: scenarioName, Case: namespace,
		Provider: whole.Provider, Kubernetes: whole.Kubernetes, RKE2: whole.RKE2, Profiles: whole.Profiles, JudgedBy: whole.JudgedBy,
		Started: whole.Started, Seconds: whole.Seconds, Attempts: whole.Attempts, Artifacts: whole.Artifacts,
		Modelled: sorted.Set(plan.Group{Cluster: s.target.Cluster}.Modelled(s.target.Profile), answered.modelled), Controls: controlsOf(whole.Controls, namespace),
		Level: s.levels[namespace], Locations: answered.locations, Rerun: slices.Concat(s.Rerun, []string{"--namespace=" + namespace}),
	}
	ending := verdict.Ending{NotChecked: s.notChecked(), Gaps: slices.Concat(answered.gaps, s.cluster.Gaps), Acceptances: s.Accept}
	if s.answers == nil && len(s.cluster.Pods) > 0 {
		ending.Fault = errors.New(whole.Reason)
		return verdict.Decide(r, ending)
	}
	if r.Inert = len(answered.Workloads) == 0; !r.Inert {
		ending.Gaps = slices.Concat(ending.Gaps, s.policyGaps())
	}
	answered.State = result.Admitted
	if len(answered.Violations) > 0 {
		answered.State = result.Blocked
	}
	r.Outcome = verdict.Judge(verdict.Expectation{State: result.Admitted}, answered.Observation)
	if r.Verdict == result.Fail {
		refused := slices.DeleteFunc(slices.Clone(r.Workloads), func(workload result.Workload) bool { return workload.State != result.Blocked })
		r.Reason = fmt.Sprintf("%d of %d would be refused", len(refused), len(r.Workloads))
	}
	r = verdict.Decide(r, ending)
	if s.trials.Execution.Terms.Strict {
		return verdict.ApplyStrict(r)
	}
	return r
}

// controlsOf leaves out the controls of other namespaces.
func controlsOf(all []result.Control, namespace string) (own []result.Control) {
	for _, control := range all {
		if _, name, isOfNamespace := strings.Cut(control.Name, " namespace "); !isOfNamespace || name == namespace {
			own = append(own, control)
		}
	}
	return own
}

// policyGaps are the policies that were not in force, and those that found less in the cluster than they would in the real one.
func (s *study) policyGaps() []result.Gap {
	gaps := slices.Clone(s.observed.Gaps)
	for _, object := range s.target.Policies {
		if product.ReadsCluster(object) {
			gaps = append(gaps, result.Gap{
				Object: object.ID(), Kind: object.GroupKind().String(), File: object.File, Accept: object.Body.GetKind() + "/" + object.Body.GetName(),
				Reason: "it reads other objects of the cluster, and only the namespaces were copied from yours",
			})
		}
	}
	return gaps
}

func (s *study) notChecked() []result.NotChecked {
	notChecked := slices.Concat(s.cluster.NotChecked, s.observed.NotChecked)
	if s.target.Profile.HardensNodes() {
		notChecked = append(notChecked, result.NotChecked{Object: "the nodes", Reason: "only the profile's admission side was tried; gauntlet preflight checks a host"})
	}
	return notChecked
}
