package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

// checkEntries limits the number of values before parsing, because the parser needs a hundred times the memory of a text of small values.
func checkEntries(at Position, text string, most int, what string) error {
	entries := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		entries += strings.Count(text, mark)
	}
	if entries > most {
		return at.Errorf("the number of lines and items in this %s %w of %d; split it", what, limit.ErrExceeded, most)
	}
	return nil
}

// valueBytes is roughly the memory that a value needs in addition to its text.
const valueBytes = 32

// size is the size of a value once its aliases are written out.
type size struct {
	bytes, depth int
}

// sizeCheck limits the nesting and the alias expansion of the documents in one file.
type sizeCheck struct {
	anchored map[*yaml.Node]size
	// repeated is the bytes that aliases have added.
	repeated int
}

// measure returns the size of a node that has the given number of levels above it.
func (s *sizeCheck) measure(node *yaml.Node, above int, position func(*yaml.Node) Position) (size, error) {
	whole := size{bytes: valueBytes + len(node.Value), depth: 1}
	if node.Kind == yaml.AliasNode {
		whole = s.anchored[node.Alias]
		s.repeated += whole.bytes
		if s.repeated > limit.FileBytes {
			return whole, position(node).Errorf("what the aliases repeat %w of %d MB; write it with fewer", limit.ErrExceeded, limit.FileBytes>>20)
		}
	}
	if above+whole.depth > limit.Nesting {
		return whole, tooDeep(position(node))
	}
	for _, child := range node.Content {
		part, err := s.measure(child, above+1, position)
		if err != nil {
			return whole, err
		}
		whole = size{bytes: whole.bytes + part.bytes, depth: max(whole.depth, 1+part.depth)}
	}
	if node.Anchor != "" {
		s.anchored[node] = whole
	}
	return whole, nil
}

func tooDeep(at Position) error {
	return at.Errorf("the nesting %w of %d levels; check for a bracket that is not closed", limit.ErrExceeded, limit.Nesting)
}
