package yamlfile

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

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

// Put sets a key of a mapping. The new value keeps the trailing comment of the old one.
func Put(mapping *yaml.Node, key string, value *yaml.Node) {
	if index := indexOf(mapping, key); index >= 0 {
		value.LineComment = mapping.Content[index+1].LineComment
		mapping.Content[index+1] = value
		return
	}
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
}
