package yamlfile

import (
	"bytes"
	"encoding/json"

	kubeyaml "sigs.k8s.io/yaml"
)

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
