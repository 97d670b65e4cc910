// Package fieldpath addresses and compares the fields of values that were decoded from JSON.
package fieldpath

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Path leads to a field. An item of a list is written as its name in brackets or, if it has none, its index.
type Path []string

// Item returns the element of a path for a list's item.
func Item(name string) string {
	return "[" + name + "]"
}

// ItemName returns the name or the index in such an element.
func ItemName(element string) (name string, isItem bool) {
	name, isItem = strings.CutPrefix(element, "[")
	return strings.TrimSuffix(name, "]"), isItem
}

// String is as in spec.volumes[data].hostPath.
func (p Path) String() string {
	return strings.ReplaceAll(strings.Join(p, "."), ".[", "[")
}

// With returns a longer path.
func (p Path) With(elements ...string) Path {
	return slices.Concat(p, elements)
}

// HasPrefix reports whether the path is the other, or leads through it.
func (p Path) HasPrefix(other Path) bool {
	return len(p) >= len(other) && slices.Equal(p[:len(other)], other)
}

// Children returns the fields of a mapping, or the items of a list of mappings. It is nil for any other value.
func Children(value any) map[string]any {
	switch typed := value.(type) {
	case map[string]any:
		return typed
	case []any:
		items := map[string]any{}
		for i, item := range typed {
			fields, isMapping := item.(map[string]any)
			if !isMapping {
				return nil
			}
			name, _ := fields["name"].(string)
			items[Item(cmp.Or(name, strconv.Itoa(i)))] = item
		}
		return items
	default:
		return nil
	}
}

// In returns the value at the path, or nil.
func (p Path) In(value any) any {
	for _, element := range p {
		value = Children(value)[element]
	}
	return value
}

// Set puts a value at a path of keys, and adds the mappings that are missing on the way.
func (p Path) Set(root map[string]any, value any) {
	for _, key := range p[:len(p)-1] {
		below, isMapping := root[key].(map[string]any)
		if !isMapping {
			below = map[string]any{}
			root[key] = below
		}
		root = below
	}
	root[p[len(p)-1]] = value
}

// Walk visits a value and all below it, in order of key.
func Walk(value any, visit func(Path, any)) {
	var walk func(Path, any)
	walk = func(at Path, value any) {
		visit(at, value)
		children := Children(value)
		for _, key := range slices.Sorted(maps.Keys(children)) {
			walk(at.With(key), children[key])
		}
	}
	walk(nil, value)
}

// Change is a field whose value differs. A value is nil where the field is not set.
type Change struct {
	Path          Path
	Before, After any
}

// Diff returns the changes from one value to another, in order of path. A mapping that is new gives a change for each of its values.
// One that has gone gives a single change, and so does a list that has gained or lost an item.
func Diff(before, after any) []Change {
	return diffAt(nil, before, after)
}

func diffAt(at Path, before, after any) (changes []Change) {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	older := Children(before)
	newer := Children(after)
	_, isMapping := after.(map[string]any)
	keys := sorted.Set(slices.Collect(maps.Keys(older)), slices.Collect(maps.Keys(newer)))
	hasSameItems := len(keys) > 0 && len(keys) == len(older) && len(keys) == len(newer)
	if !isMapping && !hasSameItems {
		return []Change{{Path: at, Before: before, After: after}}
	}
	for _, key := range keys {
		changes = append(changes, diffAt(at.With(key), older[key], newer[key])...)
	}
	return changes
}

// LineIn returns the line of the field in a document or, if it is missing, that of the nearest field on its path.
func (p Path) LineIn(node yamlfile.Node) int {
	line := node.Line
	for _, element := range p {
		name, isItem := ItemName(element)
		if isItem {
			index := slices.IndexFunc(node.Items, func(item yamlfile.Node) bool { return item.Get("name").Value == name })
			if number, err := strconv.Atoi(name); index < 0 && err == nil && number < len(node.Items) {
				index = number
			}
			if index < 0 {
				break
			}
			node = node.Items[index]
			line = node.Line
			continue
		}
		index := slices.IndexFunc(node.Fields, func(field yamlfile.Field) bool { return field.Key == element })
		if index < 0 {
			break
		}
		line = node.Fields[index].Line
		node = node.Fields[index].Value
	}
	return line
}
