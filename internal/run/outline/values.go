package outline

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
)

// Values remembers the values that outlines leave out, to hide them in messages too. The zero value is ready, and safe for concurrent use.
type Values struct {
	// Parent, if set, is given every value too.
	Parent *Values

	mutex         sync.Mutex
	kept, leftOut map[string]bool
	// hider is nil after a change.
	hider *secret.Hider
}

// Add records the values of objects. It skips CRDs, whose values are only the words of a schema.
func (v *Values) Add(objects ...manifest.Object) {
	var w walk
	for _, object := range objects {
		if object.Role() != manifest.Definition {
			w.object(object)
		}
	}
	v.add(w)
}

// AddSettings records a chart's values. All count as left out, unless an object's outline keeps them.
func (v *Values) AddSettings(layers ...json.RawMessage) {
	v.addJSON(none, layers...)
}

// AddDocument records the values of an object or a patch.
func (v *Values) AddDocument(document json.RawMessage) {
	var object unstructured.Unstructured
	var operations []struct {
		Path  string          `json:"path"`
		Value json.RawMessage `json:"value"`
	}
	switch {
	case object.UnmarshalJSON(document) == nil:
		v.Add(manifest.Object{Body: &object})
	case json.Unmarshal(document, &operations) == nil:
		for _, operation := range operations {
			in := builtIn
			for key := range strings.SplitSeq(operation.Path, "/") {
				in = in.below(key)
			}
			v.addJSON(in, operation.Value)
		}
	default:
		v.addJSON(builtIn, document)
	}
}

func (v *Values) addJSON(in zone, documents ...json.RawMessage) {
	var w walk
	for _, document := range documents {
		var value any
		if json.Unmarshal(document, &value) == nil {
			w.value(in, "", value)
		}
	}
	v.add(w)
}

func (v *Values) add(w walk) {
	if v.Parent != nil {
		v.Parent.add(w)
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.kept == nil {
		v.kept = map[string]bool{}
		v.leftOut = map[string]bool{}
	}
	before := len(v.kept) + len(v.leftOut)
	for _, text := range w.kept {
		v.kept[text] = true
	}
	for _, text := range w.leftOut {
		// A flag's value may be quoted without the flag.
		_, afterKey, _ := strings.Cut(text, "=")
		v.leftOut[strings.TrimSpace(text)] = true
		v.leftOut[strings.TrimSpace(afterKey)] = true
	}
	if len(v.kept)+len(v.leftOut) > before {
		v.hider = nil
	}
}

// Shows reports whether a text is in the outlines, or with isFull anywhere in the objects.
func (v *Values) Shows(text string, isFull bool) bool {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	has := func(value string) bool { return strings.Contains(value, text) }
	return slices.ContainsFunc(slices.Collect(maps.Keys(v.kept)), has) || isFull && slices.ContainsFunc(slices.Collect(maps.Keys(v.leftOut)), has)
}

// Hide takes the values out of a message.
func (v *Values) Hide(text string) string {
	v.mutex.Lock()
	if v.hider == nil {
		v.hider = secret.NewHider(v.kept, v.leftOut)
	}
	hider := v.hider
	v.mutex.Unlock()
	return hider.Hide(text)
}

// HideError is Hide for an error. errors.Is still sees the original.
func (v *Values) HideError(err error) error {
	return secret.WithText(err, v.Hide(yamlfile.Unquoted(err.Error())))
}
