package check

import (
	_ "embed"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scc"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

//go:embed definition.yaml.tmpl
var definitionTemplate string

// customKind is one that an input uses and does not define.
type customKind struct {
	Group, Kind, Plural string
	Versions            []string
}

// undefinedKinds leaves out the groups of Kubernetes itself that have no dot, in which an unknown kind is a mistake.
func undefinedKinds(objects []manifest.Object, hardening profile.Profile) (kinds []customKind) {
	definitions := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return object.Role() != manifest.Definition })
	for _, object := range objects {
		kind := object.Body.GroupVersionKind()
		if object.Role() != manifest.Custom || !strings.Contains(kind.Group, ".") || kind.Group == scc.Group && hardening.OpenShift != nil ||
			slices.ContainsFunc(definitions, func(definition manifest.Object) bool { return definition.Defines(object) }) {
			continue
		}
		index := slices.IndexFunc(kinds, func(other customKind) bool { return other.Group == kind.Group && other.Kind == kind.Kind })
		if index < 0 {
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			index, kinds = len(kinds), append(kinds, customKind{Group: kind.Group, Kind: kind.Kind, Plural: plural.Resource})
		}
		kinds[index].Versions = sorted.Set(kinds[index].Versions, []string{kind.Version})
	}
	return kinds
}

// WithDefinitions gives a case a definition that takes anything for each kind that it uses and does not define, such as a
// ServiceMonitor. Helm installs nothing of a chart that has an unknown kind. It also returns what goes unchecked by this.
func WithDefinitions(c scenario.Case) (_ scenario.Case, gaps []result.NotChecked, _ error) {
	step := c.Steps[0]
	for _, kind := range undefinedKinds(step.Objects(), c.Profile) {
		definition, err := manifest.Render("the definition of "+kind.Kind, definitionTemplate, kind)
		if err != nil {
			return c, nil, err
		}
		step.Deploy = slices.Concat(definition, step.Deploy)
		gaps = append(gaps, result.NotChecked{Object: kind.Kind + "." + kind.Group, Reason: "the input does not define this kind, so its objects were taken with no schema"})
	}
	c.Steps = []scenario.Step{step}
	return c, gaps, nil
}
