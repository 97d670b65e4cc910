// Package check makes cases of manifests, charts and kustomizations that have no scenario.
package check

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy/chart"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
)

// Name is what results have in the place of a scenario's.
const Name = "check"

const noWorkload = "it has no Pod, and no workload that makes one; for an operator's, write a scenario"

const hookAnnotation = "helm.sh/hook"

// podCreator may create pods in every namespace, and has no right to a policy of its own.
const podCreator = "system:serviceaccount:kube-system:replicaset-controller"

// Input is what is deployed together: a chart, a kustomization, or manifests.
type Input struct {
	// Name is unique among the inputs, and Paths are those that would give this one alone.
	Name  string
	Paths []string
	// Shared are files that other inputs have too.
	Shared  []string
	Objects []manifest.Object
	Release *chart.Release
	// Ignored is what goes unchecked whatever the cluster does, such as files beside it that hold no objects.
	Ignored []result.NotChecked
	// unseenPods are files with pods that no input has.
	unseenPods []string
	// sources are the files that its objects come from.
	sources []source
	// isNamed is set for one that the user has named, and fault for one that was come across in a folder and cannot be read.
	isNamed bool
	fault   error
}

// Case returns the case in which the input must get to a state on a cluster. A chart that does not render is an error if it was named.
// In a folder, where each may need values of its own, it is a case that cannot be tested.
func (in Input) Case(cluster scenario.Cluster, state result.State) (scenario.Case, error) {
	step, err := in.step(cluster.Kubernetes)
	// Where no pod runs, a hook for an upgrade or a deletion can do no harm, and so is judged too.
	if len(step.Installs) > 0 && state == result.Admitted {
		step.Installs[0].Then = laterHooks(step.Installs[0].Preview)
	}
	step.Expect = &verdict.Expectation{State: state}
	c := scenario.Case{Scenario: Name, Name: in.Name, Cluster: cluster, Steps: []scenario.Step{step}, PodCreator: podCreator}
	switch {
	case err != nil && in.isNamed:
		return c, err
	case err != nil:
		c.Unrunnable = &scenario.Unrunnable{Verdict: result.Error, Reason: err.Error()}
	case !slices.ContainsFunc(step.Objects(), isWorkload) && (in.Release == nil || !in.Release.AsksTheCluster()):
		c.Unrunnable = &scenario.Unrunnable{Verdict: result.Skip, Reason: noWorkload}
	}
	return c, nil
}

func (in Input) step(kubernetes release.Version) (scenario.Step, error) {
	if in.Release == nil {
		return scenario.Step{Deploy: in.Objects}, in.fault
	}
	objects, err := in.Release.Preview(kubernetes)
	if err == nil || errors.Is(err, chart.ErrNeedsCluster) {
		objects, err = in.Release.Outline(objects)
	}
	if err != nil {
		return scenario.Step{}, fmt.Errorf("%s: %w; give the chart what it needs with --values, --set, --release or --namespace", in.Release.Origin, err)
	}
	return scenario.Step{Installs: []scenario.Install{{Chart: in.Release, Preview: objects}}}, nil
}

func isWorkload(object manifest.Object) bool {
	return object.Role() == manifest.Workload
}

// laterHooks returns the workloads of hooks that an install does not run, with the other objects of their events.
func laterHooks(objects []manifest.Object) []manifest.Object {
	hooks := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		events := object.Body.GetAnnotations()[hookAnnotation]
		isLater := strings.Contains(events, "-upgrade") || strings.Contains(events, "-delete") || strings.Contains(events, "-rollback")
		return !isLater || isWorkload(object) && strings.Contains(events, "-install")
	})
	if !slices.ContainsFunc(hooks, isWorkload) {
		return nil
	}
	return hooks
}

// Amend adds to the result of one of the input's cases what only the input knows. A workload that is stuck has broken no rule, and
// has not been tested either.
func (in Input) Amend(r result.Result, isStrict bool) result.Result {
	r.NotChecked = slices.Concat(in.Ignored, r.NotChecked)
	if slices.ContainsFunc(r.Workloads, func(workload result.Workload) bool { return workload.State == result.Admitted }) {
		r.NotChecked = append(r.NotChecked, result.NotChecked{Object: "whether admitted pods run", Reason: "that takes a node, such as --provider kind"})
	}
	switch {
	case r.Verdict != result.Fail || len(r.Violations) > 0:
	case len(r.Workloads) == 0:
		r = r.Ended(result.Skip, noWorkload)
	default:
		r.Verdict = result.Error
	}
	finder := in.newFinder(r.Kubernetes)
	if r.WasTested() {
		r.NotChecked = append(r.NotChecked, finder.undeployed(r)...)
	}
	r.Locations = finder.locate(r)
	unchecked := slices.Clone(in.unseenPods)
	for _, gap := range r.UncheckedPods() {
		unchecked = append(unchecked, gap.Object)
	}
	if isStrict && r.Verdict == result.Pass && len(unchecked) > 0 {
		return r.Ended(result.Error, unchecked[0]+" has pods that were not checked, which is an error under --strict")
	}
	return r
}

var unsafeInNamePattern = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// nameAll names each input after its path, less the folders that lead to all of them.
func nameAll(inputs []Input) {
	const longest = 80
	var first []string
	for _, in := range inputs {
		first = append(first, in.Paths[0])
	}
	shared, taken := commonFolder(first), map[string]bool{}
	for i, path := range first {
		if absolute, err := filepath.Abs(path); err == nil && filepath.Base(path) == "." {
			path = filepath.Base(absolute)
		}
		if relative, err := filepath.Rel(shared, path); err == nil && relative != "." {
			path = relative
		}
		name := strings.Trim(unsafeInNamePattern.ReplaceAllString(path, "-"), "-._")
		for len(name) > longest {
			_, rest, hasDash := strings.Cut(name, "-")
			if name = name[:longest]; hasDash {
				name = strings.TrimLeft(rest, "-._")
			}
		}
		if name = cmp.Or(name, "stdin"); len(inputs[i].Paths) > 1 {
			name = "manifests"
		}
		for number := 2; taken[name]; number++ {
			name = fmt.Sprintf("%s-%d", strings.TrimSuffix(name, fmt.Sprint("-", number-1)), number)
		}
		inputs[i].Name, taken[name] = name, true
	}
}

// commonFolder returns the deepest that holds all of the paths, or "" if they do not start alike.
func commonFolder(paths []string) string {
	for dir := filepath.Dir(paths[0]); ; dir = filepath.Dir(dir) {
		isOutside := func(path string) bool {
			relative, err := filepath.Rel(dir, path)
			return err != nil || !filepath.IsLocal(relative)
		}
		if !slices.ContainsFunc(paths, isOutside) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
