package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// AddFrom adds the data of the Secrets among the objects. A value that is also the name of one of them, or of its namespace, is no secret.
func (s *Set) AddFrom(objects []manifest.Object) {
	names := map[string]bool{}
	for _, object := range objects {
		names[object.Body.GetName()] = true
		names[object.Body.GetNamespace()] = true
	}
	for _, object := range objects {
		if object.GroupKind().String() != "Secret" {
			continue
		}
		for _, value := range dataOf(object.Body.Object) {
			if !names[value] {
				s.addValue(value)
			}
		}
		if strings.HasPrefix(object.Body.GetName(), "cattle-credentials") {
			s.Add(decoded(object.Text("data", "token")), object.Text("stringData", "token"))
		}
	}
}

// AddPatch adds what a patch puts in a Secret. The server quotes the whole of a patch that it refuses.
func (s *Set) AddPatch(patch manifest.Patch) {
	if patch.Object.Kind != "Secret" {
		return
	}
	var merge map[string]any
	var operations []struct {
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	// The patch is either a merge patch or a list of JSON Patch operations, so one of these fails.
	_ = json.Unmarshal(patch.Content, &merge)
	_ = json.Unmarshal(patch.Content, &operations)
	values := dataOf(merge)
	for _, operation := range operations {
		field, _, _ := strings.Cut(strings.TrimPrefix(operation.Path, "/"), "/")
		values = append(values, dataOf(map[string]any{field: operation.Value})...)
	}
	for _, value := range values {
		s.addValue(value)
	}
}

// HideBeforeYAML returns a copy of an object without the values that HideValues would not find once they are indented, folded or quoted.
func (s *Set) HideBeforeYAML(object manifest.Object) manifest.Object {
	object.Body = object.Body.DeepCopy()
	s.hideLeaves(object.Body.Object)
	return object
}

func (s *Set) hideLeaves(value any) any {
	switch typed := value.(type) {
	case string:
		// A text with no space, line break or quote is written as it is, and most are such.
		if strings.ContainsAny(typed, " \n'") {
			return s.HideValues(typed)
		}
	case map[string]any:
		for key, entry := range typed {
			typed[key] = s.hideLeaves(entry)
		}
	case []any:
		for i, entry := range typed {
			typed[i] = s.hideLeaves(entry)
		}
	}
	return value
}

// dataOf returns a Secret's values, decoded. It accepts a malformed Secret too, since that is the kind that errors quote.
func dataOf(fields map[string]any) []string {
	encoded := leaves(fields["data"])
	values := slices.Concat(encoded, leaves(fields["stringData"]))
	for i, value := range encoded {
		if plain := decoded(value); plain != "" {
			values[i] = plain
		}
	}
	return values
}

// decoded is empty for what is not base64.
func decoded(value string) string {
	plain, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return ""
	}
	return string(plain)
}

func leaves(value any) (found []string) {
	switch typed := value.(type) {
	case nil:
	case map[string]any:
		for _, entry := range typed {
			found = append(found, leaves(entry)...)
		}
	case []any:
		for _, entry := range typed {
			found = append(found, leaves(entry)...)
		}
	case float64:
		found = append(found, strconv.FormatFloat(typed, 'f', -1, 64))
	default:
		found = append(found, fmt.Sprint(typed))
	}
	return found
}

// Redacted returns the object fit to be written to an artifact: a Secret keeps its keys and loses its values.
func Redacted(o manifest.Object) manifest.Object {
	if o.GroupKind().String() != "Secret" {
		return o
	}
	o.Body = o.Body.DeepCopy()
	// kubectl apply keeps a copy of the whole object there.
	unstructured.RemoveNestedField(o.Body.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	for field := range o.Body.Object {
		if field != "apiVersion" && field != "kind" && field != "metadata" && field != "type" && field != "immutable" {
			o.Body.Object[field] = redact(o.Body.Object[field])
		}
	}
	return o
}

func redact(value any) any {
	entries, isMapping := value.(map[string]any)
	if !isMapping {
		return Mark
	}
	for key := range entries {
		entries[key] = Mark
	}
	return entries
}
