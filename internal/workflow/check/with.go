package check

import (
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
)

// readWith reads what is installed before each input. The options for charts do not apply to it.
func readWith(request Request) (all []Input, _ error) {
	for _, path := range request.With {
		if path == "-" {
			return nil, errors.New("--with takes a path, and not standard input")
		}
		inputs, err := Read(Request{Paths: []string{path}, Namespace: request.Namespace, Artifacts: request.Artifacts, Chart: ChartOptions{Fetch: request.Chart.Fetch}})
		if err != nil {
			return nil, fmt.Errorf("--with: %w", err)
		}
		all = append(all, inputs...)
	}
	return all, nil
}

// kindsDefinedBy returns the kinds that the cells' definitions add to a cluster.
func kindsDefinedBy(cells []Cell) (kinds []schema.GroupVersionKind) {
	for _, cell := range cells {
		for _, object := range cell.Objects() {
			if object.Role() != manifest.Definition {
				continue
			}
			// The server refuses a definition that is malformed.
			definition, _ := manifest.Decode[apiextensionsv1.CustomResourceDefinition](object)
			for _, version := range definition.Spec.Versions {
				kinds = append(kinds, schema.GroupVersionKind{Group: definition.Spec.Group, Version: version.Name, Kind: definition.Spec.Names.Kind})
			}
		}
	}
	return kinds
}

// installFirst puts the other cells' objects and charts, in order, before the case's own. They are judged with it.
func (c *Cell) installFirst(first []Cell) error {
	var step scenario.Step
	for _, cell := range append(slices.Clip(first), *c) {
		own := cell.Steps[0]
		if last := len(step.Installs) - 1; last >= 0 {
			step.Installs[last].Then = slices.Concat(step.Installs[last].Then, own.Deploy)
		} else {
			step.Deploy = slices.Concat(step.Deploy, own.Deploy)
		}
		for _, install := range own.Installs {
			if slices.ContainsFunc(step.Installs, func(other scenario.Install) bool { return other.Chart.Name == install.Chart.Name }) {
				return fmt.Errorf("--with: two releases would be named %s; name the chart only once, or give it another name with --release", install.Chart.Name)
			}
			step.Installs = append(step.Installs, install)
		}
	}
	for _, cell := range first {
		c.Gaps = slices.Concat(c.Gaps, cell.Gaps)
	}
	var err error
	if step.Deploy, err = manifest.Combine(manifest.Bundle{Objects: step.Deploy}); err != nil {
		return fmt.Errorf("--with: %w", err)
	}
	step.Expect = c.Steps[0].Expect
	c.Steps[0] = step
	c.first = first
	return nil
}
