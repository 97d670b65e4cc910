// Package values finds the values of a chart that set the fields of its pods. It plants markers in the values, renders the chart, and
// looks where they come out. The names of the keys play no part.
package values

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Chart is a release, and what has been found out about it.
type Chart struct {
	release chart.Release
	server  chart.Server
	// pods are what the release renders as it is, and traced the same with the templates' lines.
	pods, traced pods
	// objects counts all that it renders, by template.
	objects    map[string]int
	candidates []candidate
	anchors    []anchor
	// isExhausted is set once every candidate has been probed.
	isExhausted bool
}

// pods are by the ID of their workload.
type pods map[string]pod

type pod struct {
	// fields is the pod's template as it was rendered, with whatever marker it has.
	fields   map[string]any
	object   manifest.Object
	document string
}

func (p pod) spec() any {
	return p.object.Body.Object["spec"]
}

// Inspect finds the keys that the templates use near a security context or one of the fields. That is quick, and nearly always enough.
func Inspect(ctx context.Context, release chart.Release, server chart.Server, fields []string) (*Chart, error) {
	defaults, templates, err := release.Unfold()
	if err != nil {
		return nil, err
	}
	c := &Chart{release: release, server: server, candidates: candidatesIn(defaults, templates, fields)}
	near := c.choose(func(one candidate) bool { return one.isNear })
	sketches, err := release.Sketch(ctx, server, []chart.Variant{{}, {IsTraced: true}, c.probeOf(near)})
	if err != nil {
		return nil, err
	}
	c.pods = c.read(sketches[0])
	c.objects = sketches[0].Objects
	c.traced = c.read(sketches[1])
	return c, c.probe(ctx, c.learn(near, sketches[2]))
}

// read returns nil for a sketch that did not render.
func (c *Chart) read(sketch chart.Sketch) pods {
	if sketch.Fault != "" {
		return nil
	}
	found := pods{}
	for _, document := range sketch.Documents {
		object := manifest.Object{Body: &unstructured.Unstructured{}}
		encoded, err := yaml.YAMLToJSON([]byte(document))
		if err != nil || object.Body.UnmarshalJSON(encoded) != nil || object.Role() != manifest.Workload {
			continue
		}
		object.Body.SetNamespace(cmp.Or(object.Body.GetNamespace(), c.release.Namespace))
		fields := fieldpath.Children(fieldpath.Path(object.TemplatePath()).In(object.Body.Object))
		found[object.ID()] = pod{fields: fields, object: object, document: document}
	}
	return found
}

// Template returns the pod of one of the chart's workloads.
func (c *Chart) Template(workload string) (_ corev1.PodTemplateSpec, isKnown bool) {
	return c.pods.template(workload)
}

func (p pods) template(workload string) (_ corev1.PodTemplateSpec, isKnown bool) {
	if p[workload].fields == nil {
		return corev1.PodTemplateSpec{}, false
	}
	template, err := p[workload].object.Template()
	return template, err == nil
}

// Locate returns the template and the line that write a field of a workload's pod, or that would have to.
func (c *Chart) Locate(workload string, field fieldpath.Path) yamlfile.Position {
	traced := c.traced[workload]
	documents, err := yamlfile.DocumentsWithRepeats("", []byte(traced.document))
	if err != nil || len(documents) == 0 {
		return yamlfile.Position{}
	}
	at := chart.Trace(traced.document, fieldpath.Path(traced.object.TemplatePath()).With(field...).LineIn(documents[0].Node))
	if at.Line > 0 {
		at.File = c.release.Path + "/" + at.File
		if (chart.Source{Chart: c.release.Path}).IsLocal() {
			at.File = filepath.Clean(at.File)
		}
	}
	return at
}

// Keys returns the keys that lead to a field of a workload's pod. Those that reach the fewest other places come first.
func (c *Chart) Keys(workload string, field fieldpath.Path) (keys []fieldpath.Path) {
	reach := func(one anchor) (places int) {
		for _, other := range c.anchors {
			if other.candidate == one.candidate {
				places++
			}
		}
		return places
	}
	leading := slices.DeleteFunc(slices.Clone(c.anchors), func(one anchor) bool {
		return one.workload != workload || !field.HasPrefix(one.field) || slices.ContainsFunc(field[len(one.field):], isItem)
	})
	slices.SortStableFunc(leading, func(a, b anchor) int { return cmp.Or(reach(a)-reach(b), len(b.field)-len(a.field)) })
	for _, one := range leading {
		key := c.candidates[one.candidate].key.With(field[len(one.field):]...)
		if !slices.ContainsFunc(keys, func(other fieldpath.Path) bool { return slices.Equal(other, key) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

func isItem(element string) bool {
	_, is := fieldpath.ItemName(element)
	return is
}
