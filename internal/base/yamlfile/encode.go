package yamlfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Encode writes YAML as this project's own files have it.
func Encode[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.Bytes(), err
}

// FromJSON returns a value as a person would write it: in blocks, with lists of single values on one line, and each name first.
func FromJSON(content []byte) (*yaml.Node, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return &yaml.Node{}, err
	}
	walk(&document, func(node *yaml.Node) {
		node.Style = 0
		switch {
		case node.Kind == yaml.SequenceNode && !slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }):
			node.Style = yaml.FlowStyle
		case node.Kind == yaml.MappingNode:
			moveFirst(node, "name")
			moveFirst(node, "apiVersion")
		// To Kubernetes, which reads YAML 1.1, a container named y or off would be a truth value.
		case node.Tag == "!!str" && slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(node.Value)):
			node.Style = yaml.DoubleQuotedStyle
		}
	})
	return document.Content[0], nil
}

func moveFirst(mapping *yaml.Node, key string) {
	if index := indexOf(mapping, key); index > 0 {
		pair := slices.Clone(mapping.Content[index : index+2])
		mapping.Content = slices.Insert(slices.Delete(mapping.Content, index, index+2), 0, pair...)
	}
}

// WithoutEmpty takes these keys out of a value, at any depth, where they hold an empty mapping.
func WithoutEmpty(value *yaml.Node, keys ...string) *yaml.Node {
	walk(value, func(node *yaml.Node) {
		for _, key := range keys {
			if held := Lookup(node, key); held != nil && held.Kind == yaml.MappingNode && len(held.Content) == 0 {
				Remove(node, key)
			}
		}
	})
	return value
}

// walk visits a node and then what it holds. It follows no alias.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// Lookup returns the value of a mapping's own key, or nil.
func Lookup(mapping *yaml.Node, key string) *yaml.Node {
	if index := indexOf(mapping, key); index >= 0 {
		return mapping.Content[index+1]
	}
	return nil
}

// Remove takes a key out of a mapping.
func Remove(mapping *yaml.Node, key string) {
	if index := indexOf(mapping, key); index >= 0 {
		mapping.Content = slices.Delete(mapping.Content, index, index+2)
	}
}

// Put gives a key of a mapping a value, which takes over the comment of the one before.
func Put(mapping *yaml.Node, key string, value *yaml.Node) {
	if index := indexOf(mapping, key); index >= 0 {
		value.LineComment, mapping.Content[index+1] = mapping.Content[index+1].LineComment, value
		return
	}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
}
