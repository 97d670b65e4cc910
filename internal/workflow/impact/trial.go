package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/census"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
)

// The trials are the cases that impact runs. Their folders have the evidence.
const (
	trialScenario  = "trial"
	targetTrial    = "target"
	changesTrial   = "changed-pods"
	labelsTrial    = "namespace-labels"
	admissionTrial = "admission"
)

func trialDirs() (dirs []string) {
	for _, name := range []string{targetTrial, changesTrial, labelsTrial, admissionTrial, string(admission.LevelBaseline), string(admission.LevelRestricted)} {
		dirs = append(dirs, execute.CaseDir(trialScenario+"/"+name))
	}
	return dirs
}

// trial is a case that sets up namespaces as the cluster has them, and then sends pods as dry runs.
type trial struct {
	scenario.Case
	// indexes has, by the ID of each pod or Job, the place of the pod among those that were given.
	indexes map[string]int
	count   int
}

// answer is what a trial's cluster said of one pod.
type answer struct {
	result.Workload
	violations, warnings, exempted []violation.Violation
}

func newTrial(name string, cluster scenario.Cluster, setUp, policies []manifest.Object, pods []census.Pod) (trial, error) {
	t := trial{indexes: map[string]int{}, count: len(pods)}
	sent := slices.Clone(policies)
	for i, pod := range pods {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod.Pod)
		if err != nil {
			return t, fmt.Errorf("%s: %w", pod.Workload, err)
		}
		object := manifest.Object{Body: &unstructured.Unstructured{Object: fields}, Origin: pod.At.String(), Exported: true}
		object.Body.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Pod"))
		sent = append(sent, object)
		t.indexes[object.ID()] = i
		if job := pod.Job; job.Body != nil {
			job.Exported = true
			sent = append(sent, job)
			t.indexes[job.ID()] = i
		}
	}
	t.Case = scenario.Case{
		Scenario: trialScenario, Name: name, Cluster: cluster, JudgeBy: result.DryRuns, AsController: true,
		NearestSCC: name == targetTrial || name == changesTrial, OnlyRefusals: name != targetTrial,
		Steps: []scenario.Step{{Deploy: setUp}, {Deploy: sent, Expect: &verdict.Expectation{State: result.Admitted}}},
	}
	return t, nil
}

// read returns an answer for every pod. If the trial did not get that far, there are none, and the result is an error that says why.
func (t trial) read(outcome result.Result) (result.Result, []answer) {
	if len(outcome.Steps) < len(t.Steps) || !outcome.WasTested() && !verdict.HasOnlyGaps(outcome) {
		return outcome.Ended(result.Error, outcome.Reason), nil
	}
	answers := make([]answer, t.count)
	for _, workload := range outcome.Workloads {
		index, isPod := t.indexes[workload.Workload]
		if !isPod {
			return t.withRefusedPolicy(outcome, workload), nil
		}
		if one := &answers[index]; one.State == "" || one.State == result.Admitted || workload.State == result.Blocked {
			one.Workload = workload
		}
	}
	if slices.ContainsFunc(answers, func(one answer) bool { return one.State == "" }) {
		return outcome.Ended(result.Error, "a pod got no answer"), nil
	}
	share := func(all []violation.Violation, listOf func(*answer) *[]violation.Violation) {
		for _, one := range all {
			if index, isPod := t.indexes[one.Workload]; isPod {
				list := listOf(&answers[index])
				*list = append(*list, one)
			}
		}
	}
	share(outcome.Violations, func(one *answer) *[]violation.Violation { return &one.violations })
	share(outcome.Warnings, func(one *answer) *[]violation.Violation { return &one.warnings })
	share(outcome.Exempted, func(one *answer) *[]violation.Violation { return &one.exempted })
	return outcome, answers
}

// withRefusedPolicy is for a refused object that is no pod. All such objects of the second step are the user's policies.
func (t trial) withRefusedPolicy(outcome result.Result, refused result.Workload) result.Result {
	for _, object := range t.Steps[1].Deploy {
		if object.ID() == refused.Workload {
			outcome.BadPolicy = true
			return outcome.Ended(result.Error, host.BadPolicy(object, cmp.Or(refused.Reason, "another policy refuses it")).Error())
		}
	}
	return outcome.Ended(result.Error, outcome.Reason)
}

func (s *study) targetTrial() (trial, error) {
	return s.newTrial(targetTrial, s.target.Cluster, s.cluster.Namespaces, s.cluster.Pods)
}

// newTrial returns a trial with the user's policies, and with all that the pods' admission reads of the cluster.
func (s *study) newTrial(name string, cluster scenario.Cluster, namespaces []manifest.Object, pods []census.Pod) (trial, error) {
	var setUp []manifest.Object
	isSetUp := map[string]bool{}
	for _, namespace := range namespaces {
		setUp = append(setUp, creatableNamespace(namespace))
		isSetUp[namespace.ID()] = true
	}
	setUp = slices.Concat(setUp, namedBy(pods, cluster.Kubernetes), s.cluster.LimitRanges)
	if cluster.Profile.DependsOnGrants() {
		setUp = append(setUp, s.cluster.Grants...)
	}
	policies := slices.DeleteFunc(slices.Clone(s.target.Policies), func(object manifest.Object) bool { return isSetUp[object.ID()] })
	return newTrial(name, cluster, setUp, policies, pods)
}

func creatableNamespace(namespace manifest.Object) manifest.Object {
	created := census.NewObject("v1", "Namespace", "", namespace.Namespace())
	created.Body.SetLabels(namespace.Body.GetLabels())
	annotations := namespace.Body.GetAnnotations()
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	created.Body.SetAnnotations(annotations)
	return created
}

// namedBy returns the accounts and classes that the pods name. Admission only needs them to exist.
func namedBy(pods []census.Pod, kubernetes release.Version) []manifest.Object {
	named := map[string]manifest.Object{}
	add := func(object manifest.Object) { named[object.ID()] = object }
	for _, pod := range pods {
		if account := cmp.Or(pod.Spec.ServiceAccountName, pod.Spec.DeprecatedServiceAccount, "default"); account != "default" {
			add(census.NewObject("v1", "ServiceAccount", pod.Namespace, account))
		}
		if class := pod.Spec.PriorityClassName; class != "" && !strings.HasPrefix(class, "system-") {
			object := census.NewObject("scheduling.k8s.io/v1", "PriorityClass", "", class)
			object.Body.Object["value"] = int64(0)
			add(object)
		}
		if class := pod.Spec.RuntimeClassName; class != nil && *class != "" && kubernetes.AtLeast(1, 20, 0) {
			object := census.NewObject("node.k8s.io/v1", "RuntimeClass", "", *class)
			object.Body.Object["handler"] = "none"
			add(object)
		}
	}
	return slices.SortedFunc(maps.Values(named), func(a, b manifest.Object) int { return strings.Compare(a.ID(), b.ID()) })
}
