package check

import (
	_ "embed"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

//go:embed definition.yaml.tmpl
var definitionTemplate string

// customKind is a kind that an input uses, but has no CRD for.
type customKind struct {
	Group, Kind, Plural string
	Versions            []string
}

// undefinedKinds returns the kinds that need a CRD. A group with no dot belongs to Kubernetes, so an unknown kind in it is a mistake.
func undefinedKinds(objects []manifest.Object, hardening profile.Profile) (kinds []customKind) {
	definitions := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		return object.Role() != manifest.Definition || !chart.IsInstalled(object)
	})
	for _, object := range objects {
		kind := object.Body.GroupVersionKind()
		if object.Role() != manifest.Custom || !strings.Contains(kind.Group, ".") || scheme.Scheme.IsGroupRegistered(kind.Group) ||
			slices.Contains(hardening.Kinds(), kind) || slices.ContainsFunc(definitions, func(definition manifest.Object) bool { return definition.Defines(object) }) {
			continue
		}
		index := slices.IndexFunc(kinds, func(other customKind) bool { return other.Group == kind.Group && other.Kind == kind.Kind })
		if index < 0 {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			index = len(kinds)
			kinds = append(kinds, customKind{Group: kind.Group, Kind: kind.Kind, Plural: plural.Resource})
		}
		kinds[index].Versions = sorted.Set(kinds[index].Versions, []string{kind.Version})
	}
	return kinds
}

// addDefinitions adds a CRD with no schema for each kind that the case uses and does not define, such as ServiceMonitor.
// Helm installs nothing from a chart that has an unknown kind.
func (c *Cell) addDefinitions() error {
	if c.target.IsExisting {
		return nil
	}
	step := &c.Steps[0]
	// A policy engine installs its own CRDs, and ours would conflict with them.
	objects := slices.DeleteFunc(step.Objects(), product.IsDefinedByEngine)
	for _, install := range step.Installs {
		objects = append(objects, install.Preview...)
	}
	// An engine that gauntlet starts has the real definitions, and these are then left out.
	var engines []product.Hosted
	if c.target.StartsEngines {
		engines = product.EnginesFor(slices.Concat(c.Profile.Policies, step.Objects()))
	}
	for _, kind := range undefinedKinds(objects, c.Profile) {
		definition, err := manifest.Render("the definition of "+kind.Kind, definitionTemplate, kind)
		if err != nil {
			return err
		}
		step.Deploy = slices.Concat(definition, step.Deploy)
		if slices.ContainsFunc(engines, func(engine product.Hosted) bool { return product.EngineDefinedBy(definition[0]) == engine }) {
			continue
		}
		c.notChecked = append(c.notChecked, result.NotChecked{Object: kind.Kind + "." + kind.Group, Reason: "the input does not define this kind, so its objects were taken with no schema"})
	}
	return nil
}

// sharedDefinitions returns the CRDs of the inputs that have no pods, such as a chart that holds only another chart's CRDs.
func sharedDefinitions(cells []Cell) (definitions []policy) {
	for _, cell := range slices.DeleteFunc(slices.Clone(cells), Cell.hasPods) {
		for _, object := range cell.Steps[0].Objects() {
			if object.Role() == manifest.Definition {
				definitions = append(definitions, policy{Object: object, paths: cell.pathsTo(object)})
			}
		}
	}
	return definitions
}

// needed returns the CRDs of the case's own objects. A chart that queries the cluster gets them all.
func (c Cell) needed(definitions []policy) []policy {
	if len(definitions) == 0 || c.input.Release != nil && c.input.Release.QueriesCluster() {
		return definitions
	}
	objects := c.Steps[0].Objects()
	return slices.DeleteFunc(slices.Clone(definitions), func(definition policy) bool { return !slices.ContainsFunc(objects, definition.Defines) })
}
