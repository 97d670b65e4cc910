package yamlfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Encode writes YAML with an indent of two spaces.
func Encode[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(value), encoder.Close())
	return text.Bytes(), err
}

// FromJSON converts JSON to YAML as a person would write it: block style, lists of scalars on one line, and apiVersion and name first.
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
		// Kubernetes reads YAML 1.1, in which an unquoted y or off is a boolean.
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

// WithoutEmpty removes the given keys, at any depth, where their value is an empty mapping.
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
