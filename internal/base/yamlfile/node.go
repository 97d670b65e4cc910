package yamlfile

import "slices"

// Kind is the shape of a node.
type Kind int

// The kinds. The zero Node is Null, so an absent key reads like an empty one.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a mapping"}[k]
}

// Node is a value and the place where it was written.
type Node struct {
	Position
	Kind Kind
	// Value is a scalar as it was typed: 1.30 is "1.30".
	Value  string
	Items  []Node
	Fields []Field
	// plain marks a scalar without quotes.
	plain bool
}

// Field is one key of a mapping.
type Field struct {
	Position
	Key   string
	Value Node
}

// IsSet reports whether the node holds anything but null.
func (n Node) IsSet() bool {
	return n.Kind != Null
}

// Get returns the value of a key, or the zero Node.
func (n Node) Get(key string) Node {
	if i := n.index(key); i >= 0 {
		return n.Fields[i].Value
	}
	return Node{}
}

func (n Node) index(key string) int {
	return slices.IndexFunc(n.Fields, func(field Field) bool { return field.Key == key })
}

// Without returns a mapping without the given keys.
func (n Node) Without(keys ...string) Node {
	n.Fields = slices.DeleteFunc(slices.Clone(n.Fields), func(field Field) bool { return slices.Contains(keys, field.Key) })
	return n
}

// Merge lays a node over this one: mappings merge, and any other value replaces, null included.
func (n Node) Merge(over Node) Node {
	if n.Kind != Mapping || over.Kind != Mapping {
		return over
	}
	merged := Node{Position: over.Position, Kind: Mapping, Fields: slices.Clone(n.Fields)}
	for _, field := range over.Fields {
		if i := merged.index(field.Key); i >= 0 {
			field.Value = merged.Fields[i].Value.Merge(field.Value)
			merged.Fields[i] = field
		} else {
			merged.Fields = append(merged.Fields, field)
		}
	}
	return merged
}
