package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Patch is a change to an object: a JSON patch if its content is a list, and otherwise a merge, as with kubectl patch.
type Patch struct {
	Object  Ref             `json:"object"`
	Content json.RawMessage `json:"content"`
}

// IsJSONPatch reports whether the content is a list of operations, rather than fields to merge.
func (p Patch) IsJSONPatch() bool {
	return bytes.HasPrefix(p.Content, []byte("["))
}

// Targets reports whether the patch is for an object. The namespace counts only if both have one.
func (p Patch) Targets(object Object) bool {
	namespace := object.Body.GetNamespace()
	return object.Body.GetKind() == p.Object.Kind && object.Body.GetName() == p.Object.Name &&
		(p.Object.Group == "" || p.Object.Group == object.GroupKind().Group) &&
		(p.Object.Namespace == "" || namespace == "" || p.Object.Namespace == namespace)
}

// Apply returns a copy of the list in which the named object is patched. The patch must name exactly one.
func (p Patch) Apply(objects []Object) ([]Object, error) {
	const maxListed = 20
	var matches []int
	var ids []string
	for i, object := range objects {
		ids = append(ids, object.ID())
		if p.Targets(object) {
			matches = append(matches, i)
		}
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("this entry has %d objects named %s; name exactly one, such as %s",
			len(matches), p.Object, strings.Join(ids[:min(len(ids), maxListed)], ", "))
	}
	objects = slices.Clone(objects)
	target := &objects[matches[0]]
	patched, err := p.applyTo(*target)
	if err == nil {
		target.Body = &unstructured.Unstructured{}
		err = target.Body.UnmarshalJSON(patched)
	}
	if err != nil {
		return nil, fmt.Errorf("the patch does not fit %s: %s", p.Object, yamlfile.Unquoted(err.Error()))
	}
	return objects, nil
}

func (p Patch) applyTo(object Object) ([]byte, error) {
	original, err := object.Body.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if p.IsJSONPatch() {
		operations, err := jsonpatch.DecodePatch(p.Content)
		if err != nil {
			return nil, err
		}
		// Each copy operation can double the object's size.
		options := jsonpatch.NewApplyOptions()
		options.AccumulatedCopySizeLimit = limit.FileBytes / 8
		return operations.ApplyWithOptions(original, options)
	}
	// These are the kinds whose lists, such as containers, merge by name.
	known := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(known), appsv1.AddToScheme(known), batchv1.AddToScheme(known)); err != nil {
		return nil, err
	}
	if example, err := known.New(object.Body.GroupVersionKind()); err == nil {
		return strategicpatch.StrategicMergePatch(original, p.Content, example)
	}
	return jsonpatch.MergePatch(original, p.Content)
}
