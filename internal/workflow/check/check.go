// Package check tests manifests, charts and kustomizations that have no scenario. It makes cases of them, runs them,
// and looks for fixes.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/host"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/values"
)

// scenarioName is the scenario that every result of check belongs to.
const scenarioName = "check"

const noWorkload = "it has no Pod, and nothing that makes one"

// Input is what is deployed together: a chart, a kustomization, or manifests. Or it is a path that cannot be judged.
type Input struct {
	// Name is unique among the inputs. Paths are the arguments that would select this input alone.
	Name  string
	Paths []string
	// Shared are files that other inputs have too.
	Shared  []string
	Objects []manifest.Object
	Release *chart.Release

	// valuesFile is set if --each-values has made this input of a chart. with are the inputs that --with installs first.
	valuesFile string
	with       []Input
	// sources are the files that its objects come from.
	sources []source
	// isNamed is set if the user gave the input by its own path, and isManifests if it consists of plain manifests.
	isNamed, isManifests bool
	// leftOut are the Namespace objects of other folders, which this input's workloads are deployed without.
	leftOut []declaration
	// For a path that cannot be judged, gaps says why, and found has the user's arguments that led to it.
	gaps  []result.Gap
	found []string
}

// Target is a cluster, and the state that every workload must get to on it.
type Target struct {
	scenario.Cluster
	State result.State
	// IsExisting is set for the user's own cluster, which may have its own CRDs and policy engines.
	IsExisting bool
	// StartsEngines is set if the run starts the cluster itself, with no node, and so can give it policy engines.
	StartsEngines bool
	Accept        []verdict.Acceptance
	// Request is what the profile was resolved from. A fix that adds an exemption resolves it again.
	Request profile.Request
	// Flags select this cluster alone in a rerun command.
	Flags []string
	// Judge, if set, has the last word on each result. A result that it passes still gets a fix for its violations.
	Judge func(result.Result) result.Result
}

// Name tells the targets of one run apart, as in 1.34-restricted.
func (t Target) Name() string {
	version := t.Kubernetes.String()
	if t.AnyPatch {
		version = t.Kubernetes.Series()
	}
	return version + "-" + strings.Join(t.Profile.Labels(), "+")
}

// Cell is one input on one cluster.
type Cell struct {
	scenario.Case
	// Paths are the arguments that run this case again.
	Paths []string

	input  Input
	target Target
	// first are the cells of --with, and kinds all that a chart is told of besides Kubernetes' own.
	first []Cell
	kinds []schema.GroupVersionKind
	// inspection looks into the cell's chart, once.
	inspection func() *values.Chart
	// written are the input's objects, each with the place where it is written.
	written    []manifest.Object
	notChecked []result.NotChecked
	// mayBeInert is set if some cell of the run has pods. Only then may this one pass without any.
	mayBeInert bool
}

// Cells returns the cases for one cluster. An input that makes no pod has none of its own, unless no input makes one.
// A chart that does not render is an error if it was named. In a folder, where each may need values of its own, it is a gap.
func Cells(inputs []Input, target Target) ([]Cell, error) {
	first, err := newCells(inputs[0].with, target, nil)
	if err != nil {
		return nil, fmt.Errorf("--with: %w", err)
	}
	cells, err := newCells(inputs, target, first)
	if err != nil {
		return nil, err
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
		cell.addPolicies(slices.Concat(policies, cell.needed(definitions)))
		cell.addLeftOutNamespaces(len(policies) > 0)
		if len(first) > 0 {
			err = cell.installFirst(first)
		}
		if err = cmp.Or(err, cell.checkNamesakes(), cell.addDefinitions()); err != nil {
			return nil, err
		}
	}
	return cells, nil
}

// newCells returns a cell for each input. A chart is told of the kinds that the first cells define.
func newCells(inputs []Input, target Target, first []Cell) (cells []Cell, _ error) {
	kinds := slices.Concat(target.Profile.Kinds(), kindsDefinedBy(first))
	for _, in := range inputs {
		cell, err := in.cell(target, kinds)
		if err != nil {
			return nil, err
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

func (in Input) cell(target Target, kinds []schema.GroupVersionKind) (Cell, error) {
	cell := Cell{input: in, target: target, kinds: kinds, written: in.Objects, Paths: slices.Concat(in.Paths, in.Shared), Case: scenario.Case{
		Scenario: scenarioName, Name: in.Name, Cluster: target.Cluster, AsController: true, NearestSCC: true, Gaps: in.gaps, AcceptUnchecked: target.Accept,
		Steps: []scenario.Step{{Deploy: in.Objects, Expect: &verdict.Expectation{State: target.State}}},
	}}
	if len(in.found) > 0 {
		cell.Paths = in.found
	}
	if in.Release == nil {
		return cell, nil
	}
	objects, err := in.Release.Preview(target.Kubernetes, kinds)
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
	err = fmt.Errorf("%s: %w", in.Release.Origin, err)
	if !errors.Is(err, limit.ErrExceeded) {
		err = fmt.Errorf("%w; give the chart what it needs with --values, --set, --with, --api-versions, --release or --namespace", err)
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

// withoutPods returns the verdict of a case in which nothing makes a pod, before its gaps are counted.
func (c Cell) withoutPods() *scenario.Unrunnable {
	if c.mayBeInert {
		return &scenario.Unrunnable{Verdict: result.Pass}
	}
	return &scenario.Unrunnable{Verdict: result.Skip, Reason: noWorkload}
}

func (c *Cell) addLeftOutNamespaces(hasPolicies bool) {
	for _, namespace := range c.input.leftOut {
		if gap, isGap := namespace.gapOn(c.Profile, hasPolicies); isGap {
			c.Gaps = append(c.Gaps, gap)
		} else {
			c.notChecked = append(c.notChecked, result.NotChecked{Object: namespace.ID(), Reason: namespace.whyLeftOut()})
		}
	}
}

// Amend adds to the cell's result what only its input knows, such as where each workload is written.
// A failure with no violation becomes an error: a stuck workload has broken no rule, but it has not been tested either.
func (c Cell) Amend(ctx context.Context, r result.Result) result.Result {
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
		r = verdict.AddGaps(r.Ended(ending.Verdict, ending.Reason), nil, nil)
	default:
		r = c.withBadPolicy(r.Ended(result.Error, r.Reason))
	}
	finders := c.finders()
	r.Locations = finders.locate(r)
	r.Causes = c.causesOf(ctx, r, finders)
	if c.target.Judge != nil {
		return c.target.Judge(r)
	}
	return r
}

// withBadPolicy marks an error as one of the input, if the server has refused a ValidatingAdmissionPolicy of the case's.
func (c Cell) withBadPolicy(r result.Result) result.Result {
	for _, object := range c.Objects() {
		for _, workload := range r.Workloads {
			if workload.Workload == object.ID() && vap.IsPolicyOrBinding(object) {
				r.BadPolicy = true
				r.Reason = host.BadPolicy(object, workload.Reason).Error()
			}
		}
	}
	return r
}
