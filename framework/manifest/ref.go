package manifest

import (
	"fmt"
	"regexp"
)

// Ref names an object in a cluster, whoever made it.
type Ref struct {
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind"`
	// Group is needed only where two API groups have a kind of the same name.
	Group string `json:"group,omitempty"`
	Name  string `json:"name"`
}

var refPattern = regexp.MustCompile(`^(?:([a-z0-9-]+)/)?([A-Z]\w*)(?:\.([a-z0-9.-]+))?/([^/\s]+)$`)

// ParseRef reads "namespace/Kind/name" or "Kind/name". The kind may be followed by its group: "Config.example.com".
func ParseRef(text string) (Ref, error) {
	match := refPattern.FindStringSubmatch(text)
	if match == nil {
		return Ref{}, fmt.Errorf("%q does not name an object; write namespace/Kind/name, or Kind/name outside a namespace", text)
	}
	return Ref{Namespace: match[1], Kind: match[2], Group: match[3], Name: match[4]}, nil
}

// String has the same form as Object.ID.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + "/" + r.Name
	}
	return r.Namespace + "/" + r.Kind + "/" + r.Name
}

// Deletion removes an object or, with OnlyPods, the pods of a workload.
type Deletion struct {
	Object   Ref  `json:"object"`
	OnlyPods bool `json:"onlyPods,omitempty"`
}
