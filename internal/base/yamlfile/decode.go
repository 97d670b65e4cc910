package yamlfile

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
)

// String is a scalar and the place where it was written.
type String struct {
	Position
	Value string
}

// IsSet reports whether the value was given.
func (s String) IsSet() bool {
	return s.Value != ""
}

// OneOrMore is a list for which a single mapping may be written.
type OneOrMore[T any] []T

func (*OneOrMore[T]) takesOne() {}

// Values drops the positions from a list. A nil list stays nil.
func Values(list []String) []string {
	if list == nil {
		return nil
	}
	values := make([]string, len(list))
	for i, item := range list {
		values[i] = item.Value
	}
	return values
}

// Decode fills a struct from a node, strictly: every key must match a `yaml` tag, and every fault is reported.
//
// Fields may be String, bool, Node (taken as it is), structs and slices of these. A single value is accepted for a
// list of String, and an untagged Position field gets the mapping's place. The YAML library's own decoder keeps no
// positions, which the checks that follow decoding need.
func Decode[T any](node Node) (T, error) {
	var target T
	err := decode(node, reflect.ValueOf(&target).Elem(), "this")
	return target, err
}

// Keys lists the keys that a struct accepts.
func Keys(structType reflect.Type) []string {
	var keys []string
	for field := range structType.Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func decode(node Node, target reflect.Value, name string) error {
	if raw, ok := reflect.TypeAssert[*Node](target.Addr()); ok {
		*raw = node
		return nil
	}
	if !node.IsSet() {
		return nil
	}
	switch typed := target.Addr().Interface().(type) {
	case *String:
		*typed = String{Position: node.Position, Value: node.Value}
		return node.must(Scalar, name)
	case *bool:
		return decodeBool(node, typed, name)
	case interface{ takesOne() }:
		if node.Kind != List {
			target.Set(reflect.MakeSlice(target.Type(), 1, 1))
			return decode(node, target.Index(0), name)
		}
	case *[]String:
		if node.Kind == Scalar {
			node = Node{Position: node.Position, Kind: List, Items: []Node{node}}
		}
	}
	if target.Kind() == reflect.Slice {
		return decodeList(node, target, name)
	}
	return decodeStruct(node, target, name)
}

func (n Node) must(kind Kind, name string) error {
	if n.Kind != kind {
		return n.Errorf("%s must be %s, not %s", name, kind, n.Kind)
	}
	return nil
}

func decodeBool(node Node, target *bool, name string) error {
	word := strings.ToLower(node.Value)
	*target = slices.Contains([]string{"true", "yes", "on"}, word)
	if !*target && !slices.Contains([]string{"false", "no", "off"}, word) {
		return node.Errorf("%s must be true or false, not %q", name, node.Value)
	}
	return nil
}

func decodeList(node Node, target reflect.Value, name string) error {
	if err := node.must(List, name); err != nil {
		return err
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Items), len(node.Items)))
	var faults []error
	for i, item := range node.Items {
		if item.IsBlank() {
			faults = append(faults, item.Errorf("%s has an empty entry; fill it in or remove it", name))
			continue
		}
		faults = append(faults, decode(item, target.Index(i), "an entry of "+name))
	}
	return errors.Join(faults...)
}

func decodeStruct(node Node, target reflect.Value, name string) error {
	if err := node.must(Mapping, name); err != nil {
		return err
	}
	fields := map[string]reflect.Value{}
	for field, value := range target.Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			fields[key] = value
		} else if field.Type == reflect.TypeFor[Position]() {
			value.Set(reflect.ValueOf(node.Position))
		}
	}
	var faults []error
	for _, field := range node.Fields {
		value, known := fields[field.Key]
		if !known {
			faults = append(faults, field.Wrap(suggest.Unknown("key", field.Key, Keys(target.Type()))))
			continue
		}
		faults = append(faults, decode(field.Value, value, field.Key))
	}
	return errors.Join(faults...)
}
