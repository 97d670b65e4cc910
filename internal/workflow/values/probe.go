package values

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// anchor says that a candidate's value comes out at a field of a workload's pod.
type anchor struct {
	candidate int
	workload  string
	field     fieldpath.Path
}

// A marker is the index of its candidate, after a word or added to a number. The number is small enough to be printed with no exponent.
const (
	markerWord   = "gauntletmark"
	markerNumber = 730000
)

var markerPattern = regexp.MustCompile(`^(?:map\[|\[)?` + markerWord + `(\d+)(?:$|:|\])|^7([3-9]\d{4})$`)

// markerIn returns the candidate whose marker a text is.
func markerIn(text string) (index int, isMarker bool) {
	match := markerPattern.FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	index, _ = strconv.Atoi(match[1] + match[2]) // the pattern has checked it
	if match[2] != "" {
		index -= markerNumber % 100000
	}
	return index, true
}

// probeOf returns values with a marker in each of the candidates. A mapping gains a key, and any other value is replaced.
func (c *Chart) probeOf(indexes []int) chart.Variant {
	planted := map[string]any{}
	for _, index := range indexes {
		key := c.candidates[index].key
		word := markerWord + strconv.Itoa(index)
		switch c.candidates[index].value.(type) {
		case map[string]any, nil:
			key.With(word).Set(planted, "x")
		case []any:
			key.Set(planted, []any{word})
		case float64, int64, int, json.Number:
			key.Set(planted, markerNumber+index)
		default:
			key.Set(planted, word)
		}
	}
	encoded, _ := json.Marshal(planted) // it has only texts and numbers
	return chart.Variant{Values: encoded, IsProbe: true}
}

// learn records where the markers came out. If they have broken the chart or hidden a container, it returns smaller groups to try instead.
func (c *Chart) learn(indexes []int, sketch chart.Sketch) (smaller [][]int) {
	const parts = 4

	probed := c.read(sketch)
	if c.pods.hasMoreThan(probed) {
		if len(indexes) < 2 {
			return nil
		}
		return slices.Collect(slices.Chunk(indexes, (len(indexes)+parts-1)/parts))
	}
	for _, workload := range slices.Sorted(maps.Keys(c.pods)) {
		fieldpath.Walk(probed[workload].fields, func(field fieldpath.Path, value any) {
			texts := slices.Sorted(maps.Keys(fieldpath.Children(value)))
			if len(texts) == 0 {
				texts = []string{fmt.Sprint(value)}
			}
			for _, text := range texts {
				if index, isMarker := markerIn(text); isMarker && slices.Contains(indexes, index) {
					c.anchors = append(c.anchors, anchor{candidate: index, workload: workload, field: field})
				}
			}
		})
	}
	return nil
}

// hasMoreThan reports whether the others lack one of these workloads, or one of their containers.
func (p pods) hasMoreThan(others pods) bool {
	for workload, one := range p {
		for _, list := range []fieldpath.Path{{"spec", "containers"}, {"spec", "initContainers"}} {
			for name := range fieldpath.Children(list.In(one.fields)) {
				if list.With(name).In(others[workload].fields) == nil {
					return true
				}
			}
		}
	}
	return false
}

// probe renders each group of candidates, and splits the groups until only the keys that break the chart are left.
func (c *Chart) probe(ctx context.Context, groups [][]int) error {
	for len(groups) > 0 {
		var variants []chart.Variant
		for _, group := range groups {
			variants = append(variants, c.probeOf(group))
		}
		sketches, err := c.release.Sketch(ctx, c.server, variants)
		if err != nil {
			return err
		}
		var smaller [][]int
		for i, group := range groups {
			smaller = append(smaller, c.learn(group, sketches[i])...)
		}
		groups = smaller
	}
	return nil
}

// exhaust probes the keys that Inspect has left out, for a chart that hands its values to a helper far from the field.
func (c *Chart) exhaust(ctx context.Context) error {
	if c.isExhausted {
		return nil
	}
	c.isExhausted = true
	isSingle := func(one candidate) bool {
		_, isList := one.value.([]any)
		return !one.isNear && !one.isSwitch() && !isList && one.value != nil && fieldpath.Children(one.value) == nil && c.isInAContext(one.value)
	}
	return c.probe(ctx, [][]int{c.choose(func(one candidate) bool { return !one.isNear && one.mayBeContext() }), c.choose(isSingle)})
}

// isInAContext reports whether some security context has this value, so that a key with the same may be what sets it.
func (c *Chart) isInAContext(wanted any) (is bool) {
	for _, one := range c.pods {
		fieldpath.Walk(one.fields, func(field fieldpath.Path, value any) {
			is = is || slices.Contains(field, "securityContext") && asJSON(value) == asJSON(wanted)
		})
	}
	return is
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return string(encoded)
}
