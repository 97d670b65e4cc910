package yamlfile

import (
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Set gives a field the value in JSON, or removes it if the value is null. Any number of the path's last keys may be missing from the file.
func Set(file string, data []byte, place Place, value json.RawMessage) ([]byte, error) {
	content, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	nodes, err := (&editor{place: place, lines: strings.Split(content, "\n")}).nodesOnPath()
	if err != nil {
		return nil, Position{File: file}.Wrap(err)
	}
	isRemoval := string(value) == "null"
	// The edit is to the first key that is missing, or to the last if its value is an alias, a null or {}.
	depth := len(nodes)
	if last := nodes[depth-1]; last.Kind != yaml.MappingNode || len(last.Content) == 0 {
		depth--
	}
	depth = min(depth, len(place.Path))
	if isRemoval {
		depth = min(depth, len(place.Path)-1)
	}
	rest := place.Path[depth:]
	place.Path = place.Path[:depth]

	return Edit(file, data, place, func(node *yaml.Node) error {
		if isRemoval {
			if found := follow(node, rest[:len(rest)-1]); len(found) == len(rest) {
				Remove(found[len(found)-1], rest[len(rest)-1])
			}
			return nil
		}
		wanted, err := FromJSON(value)
		node = descend(node, rest)
		wanted.LineComment = node.LineComment
		*node = *wanted
		return err
	})
}

// descend returns the node at a path, and adds the keys that are missing.
func descend(node *yaml.Node, path []string) *yaml.Node {
	for _, key := range path {
		if found := follow(node, []string{key}); len(found) > 1 {
			node = found[1]
			continue
		}
		if len(node.Content) == 0 {
			*node = yaml.Node{Kind: yaml.MappingNode, LineComment: node.LineComment}
		}
		below := &yaml.Node{}
		Put(node, key, below)
		node = below
	}
	return node
}
