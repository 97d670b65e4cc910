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
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
)

// Name is what results have in the place of a scenario's.
const Name = "check"

// Input is what is deployed together: a chart, a kustomization, or manifests.
type Input struct {
	// Name is unique among the inputs, and Paths are those that would give this one alone.
	Name    string
	Paths   []string
	Objects []manifest.Object
	Release *chart.Release
	// Ignored are files beside it that hold no objects.
	Ignored []result.NotChecked
	// sources are the files that its objects come from.
	sources []source
}

// Case returns the case in which the input must get to a state on a cluster.
func (in Input) Case(cluster scenario.Cluster, state result.State) (scenario.Case, error) {
	step := scenario.Step{Deploy: in.Objects, Expect: &verdict.Expectation{State: state}}
	c, isWhole := scenario.Case{Scenario: Name, Name: in.Name, Cluster: cluster}, true
	if in.Release != nil {
		objects, err := in.Release.Preview(cluster.Kubernetes)
		if errors.Is(err, chart.ErrNeedsCluster) {
			err = nil
		}
		if isWhole = !in.Release.AsksTheCluster(); err == nil {
			objects, err = in.Release.Outline(objects)
		}
		if err != nil {
			return c, fmt.Errorf("%s: %w", in.Release.Origin, err)
		}
		step.Installs = []scenario.Install{{Chart: in.Release, Preview: objects}}
	}
	c.Steps = []scenario.Step{step}
	if isWhole && !slices.ContainsFunc(step.Objects(), func(object manifest.Object) bool { return object.Role() == manifest.Workload }) {
		c.Unrunnable = &scenario.Unrunnable{Verdict: result.Skip, Reason: "it has no Pod, and no workload that makes one; for an operator's, write a scenario"}
	}
	return c, nil
}

// Amend adds to the result of one of the input's cases what only the input knows. A workload that is stuck has broken no rule, and
// has not been tested either.
func (in Input) Amend(r result.Result) result.Result {
	r.NotChecked = slices.Concat(in.Ignored, r.NotChecked)
	if slices.ContainsFunc(r.Workloads, func(workload result.Workload) bool { return workload.State == result.Admitted }) {
		r.NotChecked = append(r.NotChecked, result.NotChecked{Object: "whether admitted pods run", Reason: "that takes a node, such as --provider kind"})
	}
	if r.Verdict == result.Fail && len(r.Violations) == 0 {
		r.Verdict = result.Error
	}
	r.Locations = in.locate(r)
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
		name = cmp.Or(strings.TrimLeft(name[max(len(name)-longest, 0):], "-._"), "stdin")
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
