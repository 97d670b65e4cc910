package values

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// Setting is one value. It is nil where a default has to go.
type Setting struct {
	Key   fieldpath.Path
	Value any
}

// Layer returns settings as a document of values, in JSON.
func Layer(settings []Setting) json.RawMessage {
	layer := map[string]any{}
	for _, setting := range settings {
		setting.Key.Set(layer, setting.Value)
	}
	return json.RawMessage(asJSON(layer))
}

// Wish is a change that a workload's pod needs.
type Wish struct {
	Workload string
	fieldpath.Change
}

// Outcome says how a wish can come true. It has Settings, or else a Reason why none do.
type Outcome struct {
	Settings []Setting
	Reason   string
}

// Reach finds the settings for each wish, and checks them by rendering. Settings may change only the pods' security contexts and
// annotations: switching a workload off is no fix.
func (c *Chart) Reach(ctx context.Context, wishes []Wish) ([]Outcome, error) {
	outcomes := make([]Outcome, len(wishes))
	rendered := map[string]chart.Sketch{}
	stages := []func(Wish) [][]Setting{c.byKeys, c.byContainers, c.bySwitches, c.byKeys, c.byContainers}
	for stage, optionsFor := range stages {
		options := make([][][]Setting, len(wishes))
		for i, wish := range wishes {
			if outcomes[i].Settings != nil {
				continue
			}
			// The last stages repeat the first, with every key of the chart.
			if stage == 3 {
				if err := c.exhaust(ctx); err != nil {
					return nil, err
				}
			}
			options[i] = optionsFor(wish)
		}
		if err := c.renderAll(ctx, slices.Concat(options...), rendered); err != nil {
			return nil, err
		}
		for i, wish := range wishes {
			if index := slices.IndexFunc(options[i], func(option []Setting) bool { return c.grants(wish, rendered[string(Layer(option))]) }); index >= 0 {
				outcomes[i].Settings = options[i][index]
			}
		}
	}
	for i, wish := range wishes {
		if outcomes[i].Settings == nil {
			outcomes[i].Reason = c.whyUnreached(wish, rendered)
		}
	}
	return outcomes, nil
}

// byKeys sets a key that leads to the field: alone, or together with a switch beside it that is off.
func (c *Chart) byKeys(wish Wish) (options [][]Setting) {
	keys := c.Keys(wish.Workload, wish.Path)
	for _, key := range keys {
		options = append(options, []Setting{{key, wish.After}})
	}
	for _, key := range keys {
		for _, one := range c.candidates {
			if one.isNear && one.value == false && len(one.key) > 1 && key.HasPrefix(one.key[:len(one.key)-1]) {
				options = append(options, []Setting{{key, wish.After}, {one.key, true}})
			}
		}
	}
	return options
}

// byContainers sets a field of the pod's security context in each container's instead.
func (c *Chart) byContainers(wish Wish) [][]Setting {
	var option []Setting
	for _, field := range c.inContainers(wish) {
		keys := c.Keys(wish.Workload, field)
		if len(keys) == 0 {
			return nil
		}
		option = append(option, Setting{keys[0], wish.After})
	}
	if len(option) == 0 {
		return nil
	}
	return [][]Setting{option}
}

// inContainers returns the field of each container that takes the place of the pod's, or nil if containers have no such field.
func (c *Chart) inContainers(wish Wish) (fields []fieldpath.Path) {
	if wish.After == nil || !wish.Path.HasPrefix(fieldpath.Path{"spec", "securityContext"}) || !IsInherited(wish.Path[2]) {
		return nil
	}
	for _, list := range []fieldpath.Path{{"spec", "initContainers"}, {"spec", "containers"}} {
		for _, name := range slices.Sorted(maps.Keys(fieldpath.Children(list.In(c.pods[wish.Workload].fields)))) {
			fields = append(fields, list.With(name).With(wish.Path[1:]...))
		}
	}
	return fields
}

// IsInherited reports whether a container takes this field from its pod's security context, unless its own has it.
func IsInherited(field string) bool {
	return slices.Contains([]string{"runAsNonRoot", "runAsUser", "runAsGroup", "seccompProfile", "seLinuxOptions", "appArmorProfile"}, field)
}

// bySwitches flips one switch, for a template that writes the field itself under a condition.
func (c *Chart) bySwitches(Wish) (options [][]Setting) {
	for _, one := range c.candidates {
		if one.isNear && one.isSwitch() {
			options = append(options, []Setting{{one.key, one.value == false}})
		}
	}
	return options
}

// renderAll adds the options' sketches to those that are known, by their values.
func (c *Chart) renderAll(ctx context.Context, options [][]Setting, known map[string]chart.Sketch) error {
	var variants []chart.Variant
	for _, option := range options {
		layer := Layer(option)
		if _, isKnown := known[string(layer)]; !isKnown {
			known[string(layer)] = chart.Sketch{}
			variants = append(variants, chart.Variant{Values: layer})
		}
	}
	sketches, err := c.release.Sketch(ctx, c.server, variants)
	for i, variant := range variants {
		known[string(variant.Values)] = sketches[i]
	}
	return err
}

// grants reports whether a sketch has the wished value, and has the same objects as the release, and the same workloads but for their security.
func (c *Chart) grants(wish Wish, sketch chart.Sketch) bool {
	changed := c.read(sketch)
	template, isKnown := changed.template(wish.Workload)
	if !isKnown || !maps.Equal(sketch.Objects, c.objects) || c.pods.hasMoreThan(changed) {
		return false
	}
	for workload, before := range c.pods {
		if changed[workload].fields == nil {
			return false
		}
		for _, change := range fieldpath.Diff(before.spec(), changed[workload].spec()) {
			// What the templates make at random differs between the two renderings of the release too.
			isRandom := c.traced[workload].fields != nil && !reflect.DeepEqual(change.Before, change.Path.In(c.traced[workload].spec()))
			if !slices.Contains(change.Path, "securityContext") && !slices.Contains(change.Path, "annotations") && !isRandom {
				return false
			}
		}
	}
	fields := remedy.Fields(template)
	lacks := func(field fieldpath.Path) bool {
		value := field.In(fields)
		return asJSON(value) != asJSON(wish.After) && (wish.After != nil || value != false)
	}
	inContainers := c.inContainers(wish)
	return !lacks(wish.Path) || len(inContainers) > 0 && !slices.ContainsFunc(inContainers, lacks)
}

func (c *Chart) whyUnreached(wish Wish, rendered map[string]chart.Sketch) string {
	field := Describe(wish.Path)
	for _, key := range c.Keys(wish.Workload, wish.Path) {
		fault := rendered[string(Layer([]Setting{{key, wish.After}}))].Fault
		given, _ := chart.Release{Settings: c.release.Settings}.MergedValues() // the release has rendered with them
		switch {
		case key.In(given) != nil:
			return fmt.Sprintf("your --set gives %s, and wins over any file of values; leave it out", key)
		case strings.Contains(fault, "schema"):
			return fmt.Sprintf("%s sets %s, but the chart's values.schema.json does not let it be %s", key, field, asJSON(wish.After))
		}
	}
	at := c.Locate(wish.Workload, wish.Path)
	return fmt.Sprintf("%s: no value makes %s %s, so the template must change", cmp.Or(at.String(), c.release.Path), field, Show(wish.After))
}

// Split returns the container that a field of a pod's template is in, if any, and the field as seen from that or from the pod's spec.
func Split(field fieldpath.Path) (container string, rest fieldpath.Path) {
	switch {
	case len(field) > 3 && strings.HasSuffix(field[1], "ontainers"):
		container, _ = fieldpath.ItemName(field[2])
		return container, field[3:]
	case field[0] == "spec":
		return "", field[1:]
	default:
		return "", field
	}
}

// Describe names a field of a pod's template to a person.
func Describe(field fieldpath.Path) string {
	container, rest := Split(field)
	if container == "" {
		return rest.String() + " of the pod"
	}
	return rest.String() + " of the container " + container
}

// Show returns a field's value for a person.
func Show(value any) string {
	if value == nil {
		return "unset"
	}
	return asJSON(value)
}
