package yamlfile

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

// checkEntries comes before the parser, which needs a hundred times as much memory as a text of small values has.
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

// valueBytes is about what a value costs beside its text.
const valueBytes = 32

// extent is the size of a value once its aliases are written out.
type extent struct {
	bytes, depth int
}

// gauge measures the documents of one file.
type gauge struct {
	anchored map[*yaml.Node]extent
	// repeated is the bytes that aliases have added.
	repeated int
}

// measure is given the number of levels above the node.
func (g *gauge) measure(node *yaml.Node, above int, position func(*yaml.Node) Position) (extent, error) {
	whole := extent{bytes: valueBytes + len(node.Value), depth: 1}
	if node.Kind == yaml.AliasNode {
		whole = g.anchored[node.Alias]
		if g.repeated += whole.bytes; g.repeated > limit.FileBytes {
			return whole, position(node).Errorf("what the aliases repeat %w of %d MB; write it with fewer", limit.ErrExceeded, limit.FileBytes>>20)
		}
	}
	if above+whole.depth > limit.Nesting {
		return whole, tooDeep(position(node))
	}
	for _, child := range node.Content {
		part, err := g.measure(child, above+1, position)
		if err != nil {
			return whole, err
		}
		whole = extent{bytes: whole.bytes + part.bytes, depth: max(whole.depth, 1+part.depth)}
	}
	if node.Anchor != "" {
		g.anchored[node] = whole
	}
	return whole, nil
}

func tooDeep(at Position) error {
	return at.Errorf("the nesting %w of %d levels; check for a bracket that is not closed", limit.ErrExceeded, limit.Nesting)
}
