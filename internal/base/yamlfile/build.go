package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// builder turns the parser's tree into Nodes, with aliases and merge keys resolved.
type builder struct {
	file         string
	offset       int
	allowRepeats bool
	sizeCheck    *sizeCheck
	// built holds the node of each finished anchor, which its aliases share. An anchor that is still being built is absent.
	built map[*yaml.Node]*Node
}

func (b builder) position(source *yaml.Node) Position {
	return Position{File: b.file, Line: b.offset + source.Line}
}

func (b builder) build(source *yaml.Node) (Node, error) {
	if source.Kind == yaml.AliasNode {
		anchored := b.built[source.Alias]
		if anchored == nil {
			return Node{}, b.position(source).Errorf("the alias *%s is inside its own anchor; move it out", source.Value)
		}
		return *anchored, nil
	}
	node := Node{Position: b.position(source)}
	var err error
	switch {
	case source.Kind == yaml.MappingNode:
		node.Kind = Mapping
		node.Fields, err = b.fields(source)
	case source.Kind == yaml.SequenceNode:
		node.Kind = List
		node.Items = make([]Node, len(source.Content))
		for i, item := range source.Content {
			if node.Items[i], err = b.build(item); err != nil {
				return Node{}, err
			}
		}
	case source.Tag != "!!null":
		node.Kind = Scalar
		node.Value = source.Value
		node.plain = source.Style == 0
	}
	if source.Anchor != "" {
		b.built[source] = &node
	}
	return node, err
}

func (b builder) fields(mapping *yaml.Node) ([]Field, error) {
	var own, merged []Field
	seen := map[string]int{}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		at := b.position(key)
		// To YAML, "{{ .Values.x }}" is a mapping whose key is a mapping.
		if key.Kind == yaml.MappingNode {
			return nil, at.Errorf(templateAdvice)
		}
		// YAML reads a non-breaking space as part of the key, which would move the field to another level.
		if strings.HasPrefix(key.Value, "\u00a0") {
			return nil, at.Errorf(oddSpaceAdvice)
		}
		value, err := b.build(mapping.Content[i+1])
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			merged = append(merged, value.Fields...)
			for _, item := range value.Items {
				merged = append(merged, item.Fields...)
			}
			continue
		}
		if first, repeated := seen[key.Value]; repeated && !b.allowRepeats {
			return nil, at.Errorf("duplicate key %q, first set on line %d; keep one, or put --- between documents", key.Value, first)
		}
		seen[key.Value] = at.Line
		own = append(own, Field{Position: at, Key: key.Value, Value: value})
	}
	for _, field := range merged {
		if _, overridden := seen[field.Key]; !overridden {
			seen[field.Key] = field.Line
			own = append(own, field)
		}
	}
	return own, nil
}
