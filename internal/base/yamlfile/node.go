package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	kubeyaml "sigs.k8s.io/yaml"
)

// Kind is the shape of a node.
type Kind int

// The kinds. The zero Node is null, so an absent key reads like an empty one.
const (
	null Kind = iota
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
	return n.Kind != null
}

// IsBlank reports whether the node is null or the empty string.
func (n Node) IsBlank() bool {
	return n.Kind != List && n.Kind != Mapping && n.Value == ""
}

// CheckFilled refuses each key of a mapping whose value is null, "", [] or {}. A template with an unset variable writes such keys.
func (n Node) CheckFilled() error {
	var faults []error
	for _, field := range n.Fields {
		faults = append(faults, field.CheckFilled())
	}
	return errors.Join(faults...)
}

// CheckFilled refuses a key whose value is null, "", [] or {}.
func (f Field) CheckFilled() error {
	if len(f.Value.Value)+len(f.Value.Items)+len(f.Value.Fields) == 0 {
		return f.Errorf("%s is empty; fill it in or remove it", f.Key)
	}
	return nil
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

// MarshalJSON converts a node as kubectl would convert its text: only a scalar without quotes can be other than a string.
func (n Node) MarshalJSON() ([]byte, error) {
	switch n.Kind {
	case Mapping:
		fields := make(map[string]Node, len(n.Fields))
		for _, field := range n.Fields {
			fields[field.Key] = field.Value
		}
		return json.Marshal(fields)
	case List:
		return json.Marshal(append([]Node{}, n.Items...))
	case Scalar:
		if typed, err := kubeyaml.YAMLToJSON([]byte(n.Value)); n.plain && err == nil && !bytes.ContainsAny(typed[:1], `"[{n`) {
			return typed, nil
		}
		return json.Marshal(n.Value)
	default:
		return []byte("null"), nil
	}
}
