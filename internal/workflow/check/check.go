// Package check makes cases of manifests, charts and kustomizations that have no scenario.
package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// Name is what results have in the place of a scenario's.
const Name = "check"

const noWorkload = "it has no Pod, and nothing that makes one"

// Input is what is deployed together: a chart, a kustomization, or manifests. Or it is a path that cannot be judged.
type Input struct {
	// Name is unique among the inputs, and Paths are those that would give this one alone.
	Name  string
	Paths []string
	// Shared are files that other inputs have too.
	Shared  []string
	Objects []manifest.Object
	Release *chart.Release

	// sources are the files that its objects come from.
	sources []source
	// isNamed is set for one that the user has named.
	isNamed, isManifests bool
	// strangers are the Namespaces of other folders that its workloads are not given.
	strangers []declaration
	// gaps has the one that a path is, and found the paths below which that was come across.
	gaps  []result.Gap
	found []string
}

// Target is a cluster, and the state that every workload must get to on it.
type Target struct {
	scenario.Cluster
	State result.State
	// IsExisting is set for the user's own cluster, which has the definitions and the policy engines that it has.
	IsExisting bool
	Accept     []verdict.Acceptance
}

// Cell is one input on one cluster.
type Cell struct {
	scenario.Case
	// Paths would give this case again.
	Paths []string

	input Input
	// written are the input's objects, each with the place where it is written.
	written    []manifest.Object
	notChecked []result.NotChecked
	// mayBeInert is set if another cell has pods, so that the run does not rest on this one.
	mayBeInert bool
}

// Cells returns the cases for one cluster. An input that makes no pod has none of its own, unless no input makes one.
// A chart that does not render is an error if it was named. In a folder, where each may need values of its own, it is a gap.
func Cells(inputs []Input, target Target) ([]Cell, error) {
	cells := make([]Cell, len(inputs))
	for i, in := range inputs {
		var err error
		if cells[i], err = in.cell(target); err != nil {
			return nil, err
		}
	}
	policies := policiesOf(cells)
	definitions := sharedDefinitions(cells)
	hasPods := slices.ContainsFunc(cells, Cell.hasPods)
	if hasPods || slices.ContainsFunc(cells, Cell.mayHavePods) {
		cells = slices.DeleteFunc(cells, func(cell Cell) bool { return !cell.mayHavePods() && len(cell.Gaps) == 0 })
	}
	for i := range cells {
		cell := &cells[i]
		cell.mayBeInert = hasPods
		if !cell.mayHavePods() {
			cell.Unrunnable = cell.withoutPods()
			continue
		}
		cell.addPolicies(slices.Concat(policies, cell.needed(definitions)), target)
		cell.addStrangers(len(policies) > 0)
		if err := cell.addDefinitions(target); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

func (in Input) cell(target Target) (Cell, error) {
	cell := Cell{input: in, written: in.Objects, Paths: slices.Concat(in.Paths, in.Shared), Case: scenario.Case{
		Scenario: Name, Name: in.Name, Cluster: target.Cluster, AsController: true, NearestSCC: true, Gaps: in.gaps, AcceptUnchecked: target.Accept,
		Steps: []scenario.Step{{Deploy: in.Objects, Expect: &verdict.Expectation{State: target.State}}},
	}}
	if len(in.found) > 0 {
		cell.Paths = in.found
	}
	if in.Release == nil {
		return cell, nil
	}
	objects, err := in.Release.Preview(target.Kubernetes, target.Profile.Kinds())
	if err == nil || errors.Is(err, chart.ErrNeedsCluster) {
		cell.written = manifest.Place(objects, in.Release.Namespace)
		objects, err = in.Release.Outline(objects)
	}
	switch {
	case err == nil:
		cell.Steps[0].Installs = []scenario.Install{{Chart: in.Release, Preview: objects}}
		return cell, nil
	case chart.IsMistypedHook(err):
		return cell, fmt.Errorf("%s: %w", in.Release.Origin, err)
	}
	if err = fmt.Errorf("%s: %w", in.Release.Origin, err); !errors.Is(err, limit.ErrExceeded) {
		err = fmt.Errorf("%w; give the chart what it needs with --values, --set, --release or --namespace", err)
	}
	if in.isNamed {
		return cell, err
	}
	cell.Gaps = []result.Gap{result.FileGap(in.Paths[0], err.Error())}
	return cell, nil
}

func (c Cell) hasPods() bool {
	return slices.ContainsFunc(c.Steps[0].Objects(), func(object manifest.Object) bool {
		return object.Role() == manifest.Workload || len(account.Described(object).Pods) > 0
	})
}

func (c Cell) mayHavePods() bool {
	step := c.Steps[0]
	return slices.ContainsFunc(step.Objects(), account.MayMakePods) || len(step.Installs) > 0 && step.Installs[0].Chart.MayRenderMore()
}

// withoutPods is how a case ends in which nothing makes a pod, before its gaps are counted.
func (c Cell) withoutPods() *scenario.Unrunnable {
	if c.mayBeInert {
		return &scenario.Unrunnable{Verdict: result.Pass}
	}
	return &scenario.Unrunnable{Verdict: result.Skip, Reason: noWorkload}
}

func (c *Cell) addStrangers(hasPolicies bool) {
	for _, stranger := range c.input.strangers {
		if gap, isGap := stranger.gapOn(c.Profile, hasPolicies); isGap {
			c.Gaps = append(c.Gaps, gap)
		} else {
			c.notChecked = append(c.notChecked, result.NotChecked{Object: stranger.ID(), Reason: stranger.whyLeftOut()})
		}
	}
}

// Amend adds to the cell's result what only its input knows. A workload that is stuck has broken no rule, and has not been tested either.
func (c Cell) Amend(r result.Result) result.Result {
	r.NotChecked = slices.Concat(c.notChecked, r.NotChecked)
	if r.State != result.Ready && slices.ContainsFunc(r.Workloads, func(workload result.Workload) bool { return workload.State == result.Admitted }) {
		r.NotChecked = append(r.NotChecked, result.NotChecked{Object: "whether admitted pods run", Reason: "that takes a node, such as --provider kind"})
	}
	switch {
	case r.Verdict != result.Fail || len(r.Violations) > 0:
	case len(r.Workloads) == 0:
		ending := c.withoutPods()
		r.State = ""
		r.Inert = true
		r.Steps = nil
		r = verdict.Account(r.Ended(ending.Verdict, ending.Reason), nil, nil)
	default:
		r.Verdict = result.Error
	}
	r.Locations = newFinder(c.input.sources, c.written).locate(r)
	return r
}
