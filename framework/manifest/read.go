package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// ErrNoObjects is the error for a manifest that is empty, or holds only comments and empty Lists.
var ErrNoObjects = errors.New("this manifest holds no objects; add one, or name another file")

// Read returns the objects in a file of YAML documents or JSON values, with Lists unpacked.
// A file with no objects is an error. The name is used in errors and origins.
func Read(file string, data []byte) ([]Object, error) {
	var objects []Object
	err := yamlfile.EachDocument(file, data, func(document yamlfile.Document) error {
		found, err := readDocument(document)
		objects = append(objects, found...)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, yamlfile.Position{File: file}.Wrap(ErrNoObjects)
	}
	return prepareExport(objects), nil
}

func readDocument(document yamlfile.Document) ([]Object, error) {
	encoded, err := document.JSON()
	if err != nil {
		return nil, err
	}
	var content any
	if err := json.Unmarshal(encoded, &content); err != nil {
		return nil, document.Wrap(err)
	}
	return unpack(document.Node, content)
}

// unpack returns the object in a document, or the items of a List. The node has the line numbers, and content has the values.
func unpack(node yamlfile.Node, content any) ([]Object, error) {
	fields, isMapping := content.(map[string]any)
	if !isMapping {
		return nil, node.Errorf("expected a Kubernetes object with apiVersion, kind and metadata, but found %s", node.Kind)
	}
	body := &unstructured.Unstructured{Object: fields}
	items, _ := fields["items"].([]any)
	if _, hasItems := fields["items"]; !hasItems || !strings.HasSuffix(body.GetKind(), "List") {
		if err := validate(body); err != nil {
			return nil, node.Wrap(err)
		}
		return []Object{{Body: body, Origin: node.String(), File: node.File}}, nil
	}
	itemNodes := node.Get("items")
	if len(itemNodes.Items) != len(items) || itemNodes.IsSet() && itemNodes.Kind != yamlfile.List {
		return nil, node.Errorf("the items of a %s must be a list", body.GetKind())
	}
	var objects []Object
	for i, item := range items {
		inheritKind(body, item)
		found, err := unpack(itemNodes.Items[i], item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// inheritKind completes an item of a typed list, such as the DeploymentList that the API returns.
func inheritKind(list *unstructured.Unstructured, item any) {
	if fields, ok := item.(map[string]any); ok && fields["kind"] == nil && list.GetKind() != "List" {
		fields["apiVersion"] = list.GetAPIVersion()
		fields["kind"] = strings.TrimSuffix(list.GetKind(), "List")
	}
}

func validate(body *unstructured.Unstructured) error {
	switch {
	case strings.HasPrefix(body.GetAPIVersion(), "kustomize.config.k8s.io/"), body.GetKind() == "" && body.Object["resources"] != nil:
		return errors.New("this is a kustomization; name its folder with kustomize, not manifest")
	case body.GetKind() == "" && body.Object["name"] != nil && body.Object["version"] != nil:
		return errors.New("this is a Helm chart; name its folder with chart, not manifest")
	case body.GetKind() == "":
		return errors.New("this object has no kind; add one, such as kind: Deployment")
	case body.GetAPIVersion() == "":
		return errors.New("this object has no apiVersion; add one, such as apiVersion: apps/v1")
	}
	if err := checkGroup(body.GroupVersionKind()); err != nil {
		return err
	}
	// Unstructured's accessors would silently drop all labels if one is not a string, such as "version: 1".
	var typed metav1.PartialObjectMetadata
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"metadata": body.Object["metadata"]}, &typed); err != nil {
		return errors.New("metadata is malformed; names, labels and annotations must be strings, so quote numbers and true")
	}
	if typed.Name == "" && typed.GenerateName == "" {
		return errors.New("this object has no name; add metadata.name")
	}
	if typed.Namespace != "" {
		return ValidateNamespace(typed.Namespace)
	}
	if (Object{Body: body}).Role() == Namespace {
		return ValidateNamespace(typed.Name)
	}
	return nil
}

// ValidateNamespace checks a namespace's name.
func ValidateNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q is not a valid namespace; use up to 63 lower-case letters, digits and dashes", name)
	}
	return nil
}

// Render reads the objects that a Go template gives for the data. The template can call quote.
func Render[T any](name, text string, data T) ([]Object, error) {
	parsed, err := template.New(name).Funcs(template.FuncMap{"quote": strconv.Quote}).Parse(text)
	if err != nil {
		return nil, fmt.Errorf("parsing %s: %w", name, err)
	}
	var rendered bytes.Buffer
	if err := parsed.Execute(&rendered, data); err != nil {
		return nil, fmt.Errorf("rendering %s: %w", name, err)
	}
	return Read(name, rendered.Bytes())
}
