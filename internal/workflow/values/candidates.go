package values

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/fieldpath"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// candidate is a key that may set a field of a pod.
type candidate struct {
	key fieldpath.Path
	// value is nil for a key that only the templates name.
	value any
	// isNear is set if a template names the key within a few lines of a field that matters.
	isNear bool
}

// nearLines is how far from a field a template may name its value, as in {{ with .Values.context }} on the line before.
const nearLines = 4

var (
	wordPattern      = regexp.MustCompile(`[\w-]+`)
	referencePattern = regexp.MustCompile(`\.Values((?:\.\w+)+)`)
)

// candidatesIn returns every key of the values that is not in a list, and every key that a template names but the values lack.
func candidatesIn(defaults map[string]any, templates []chart.Template, fields []string) (candidates []candidate) {
	known := map[string]bool{}
	fieldpath.Walk(defaults, func(key fieldpath.Path, value any) {
		// A subchart's globals are copies of its parent's.
		if len(key) > 0 && !slices.ContainsFunc(key, isItem) && !slices.Contains(key[1:], "global") {
			known[key.String()] = true
			candidates = append(candidates, candidate{key: key, value: value})
		}
	})
	for _, template := range templates {
		for _, match := range referencePattern.FindAllStringSubmatch(template.Text, -1) {
			key := fieldpath.Path(strings.Split(match[1], ".")[1:])
			if key[0] != "global" {
				key = fieldpath.Path(template.Scope).With(key...)
			}
			if !known[key.String()] {
				known[key.String()] = true
				candidates = append(candidates, candidate{key: key})
			}
		}
	}
	for _, template := range templates {
		markNear(candidates, template.Text, fields)
	}
	return candidates
}

// markNear marks the candidates whose last key a template has near one of the fields, and whose key before that it has anywhere.
// A template may get there through a variable, so it need not have the whole path.
func markNear(candidates []candidate, template string, fields []string) {
	lines := strings.Split(template, "\n")
	near := map[string]bool{}
	for i, line := range lines {
		if !slices.ContainsFunc(fields, func(field string) bool { return strings.Contains(line, field) }) {
			continue
		}
		for _, neighbour := range lines[max(i-nearLines, 0):min(i+nearLines+1, len(lines))] {
			_, action, _ := strings.Cut(neighbour, "{{")
			for _, word := range wordPattern.FindAllString(action, -1) {
				near[word] = true
			}
		}
	}
	for i, one := range candidates {
		last := len(one.key) - 1
		if near[one.key[last]] && (last == 0 || near[one.key[last-1]] || !one.isSwitch() && one.mayBeContext()) {
			candidates[i].isNear = true
		}
	}
}

func (c candidate) isSwitch() bool {
	_, is := c.value.(bool)
	return is
}

// mayBeContext reports whether the value is empty, or is a mapping with a field that a security context has.
func (c candidate) mayBeContext() bool {
	fields, isMapping := c.value.(map[string]any)
	if !isMapping || len(fields) == 0 {
		return isMapping || c.value == nil
	}
	for _, kind := range []reflect.Type{reflect.TypeFor[corev1.SecurityContext](), reflect.TypeFor[corev1.PodSecurityContext](), reflect.TypeFor[corev1.Capabilities]()} {
		for field := range kind.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if _, has := fields[name]; has {
				return true
			}
		}
	}
	return false
}

func (c *Chart) choose(isWanted func(candidate) bool) (indexes []int) {
	for i, one := range c.candidates {
		if isWanted(one) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
