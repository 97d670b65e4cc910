package suites

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/verdict"
	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/check"
)

// Result is what became of a workload. The matchers take it.
type Result = result.Result

// Violation is one rule that a workload breaks, such as Violation{Source: "psa", Rule: "hostNamespaces"}.
type Violation = violation.Violation

// Workload is something to deploy. It has a Path or a Manifest.
type Workload struct {
	// Path is a file or a folder of manifests, a kustomization, or a chart.
	Path string
	// Manifest is YAML or JSON.
	Manifest string
	// Namespace is for objects that name none.
	Namespace string
	// Release, ValuesFiles and Set are for a chart, as with helm install.
	Release          string
	ValuesFiles, Set []string
	// AcceptUnchecked names the kinds, objects and paths whose gaps may stand.
	AcceptUnchecked []string
}

// Deploy judges a workload as gauntlet check does: its pods must be admitted and, on a cluster with nodes, become ready.
// A refusal is in the result; the error is for input that is wrong. The objects stay until Reset is called. Calls take turns.
func (c *Cluster) Deploy(ctx context.Context, workload Workload) (Result, error) {
	cell, err := c.read(ctx, workload)
	if err != nil {
		return Result{}, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.deployed++
	cell.Variant = strconv.Itoa(c.deployed)
	cell.OtherPolicies = slices.Concat(cell.OtherPolicies, c.unproved)
	// The API server enforces its own policies. Of a webhook or an engine, only the call that deploys it can show that it is in force.
	c.unproved = append(c.unproved, slices.DeleteFunc(cell.Steps[0].Objects(), func(object manifest.Object) bool {
		return !account.IsPolicy(object) || vap.IsPolicyOrBinding(object)
	})...)
	outcome, cleanup := c.session.Run(ctx, cell.Case)
	c.cleanups = append(c.cleanups, cleanup)
	return cell.Amend(ctx, outcome), nil
}

func (c *Cluster) read(ctx context.Context, workload Workload) (check.Cell, error) {
	if (workload.Path == "") == (workload.Manifest == "") {
		return check.Cell{}, errors.New("give the workload either a Path or a Manifest")
	}
	inputs, err := check.Read(check.Request{
		Paths: []string{cmp.Or(workload.Path, "-")}, Stdin: strings.NewReader(workload.Manifest), Namespace: workload.Namespace, Artifacts: c.artifacts,
		Chart: check.ChartOptions{
			Release: workload.Release, ValuesFiles: workload.ValuesFiles, Set: workload.Set,
			Fetch: func(file asset.File) ([]byte, error) { return c.assets.File(ctx, file) },
		},
	})
	if err != nil {
		return check.Cell{}, err
	}
	target := c.target
	for _, name := range workload.AcceptUnchecked {
		target.Accept = append(target.Accept, verdict.Acceptance{Name: name})
	}
	cells, err := check.Cells(inputs, target)
	if err != nil {
		return check.Cell{}, err
	}
	if len(cells) > 1 {
		return check.Cell{}, fmt.Errorf("%s has several parts that are deployed apart, such as %s and %s; deploy each by its own path", workload.Path, cells[0].Name, cells[1].Name)
	}
	return cells[0], nil
}

// Reset removes all that Deploy has made, so that the next test starts afresh. After an error, start another cluster.
func (c *Cluster) Reset(ctx context.Context) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var faults []error
	for _, cleanup := range slices.Backward(c.cleanups) {
		faults = append(faults, cleanup(ctx))
	}
	c.cleanups = nil
	c.unproved = nil
	return errors.Join(faults...)
}
