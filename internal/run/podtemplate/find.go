// Package podtemplate finds the pods that an object describes, by their shape and whatever its kind.
package podtemplate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Found is what an object says about pods.
type Found struct {
	Pods []*corev1.Pod
	// Unread describes each part of the object that affects a pod, but could not be put into one of Pods.
	Unread []string
	// References are to templates in other objects.
	References []Reference
}

// Reference is a field that names another object's template. Name is empty if it is fetched from elsewhere.
type Reference struct {
	Path, Name string
}

// fields is a mapping of an object that has no Go type.
type fields = map[string]any

// place is a mapping, and the path to it from the top of its object.
type place struct {
	fields    fields
	key, path string
	parent    *place
}

// Find looks through all of an object but its metadata and status.
func Find(object manifest.Object) Found {
	top := maps.Clone(object.Body.Object)
	delete(top, "metadata")
	delete(top, "status")
	search := &search{object: object}
	search.visit(&place{fields: top})
	return search.Found
}

type search struct {
	Found
	object manifest.Object
}

// visit reports whether there are loose containers at or below a place. Those take the pod's settings from the places above them.
func (s *search) visit(at *place) (hasLoose bool) {
	var used []string
	switch {
	case isPodSpec(at):
		s.add(at, at.fields, metadataOf(at.parent))
		return false
	case len(looseContainers(at.fields)) > 0:
		s.add(at, assemble(at), metadataOf(at))
		s.noteStepReferences(at)
		used = containerKeys()
		hasLoose = true
	}
	rest := slices.DeleteFunc(slices.Sorted(maps.Keys(at.fields)), func(key string) bool { return slices.Contains(used, key) })
	for _, key := range rest {
		if !slices.Contains(inheritedKeys(), key) {
			hasLoose = s.visitValue(at, key, at.below(key), at.fields[key]) || hasLoose
		}
	}
	for _, key := range rest {
		if slices.Contains(inheritedKeys(), key) && (!hasLoose || at.parent == nil) {
			s.visitValue(at, key, at.below(key), at.fields[key])
		}
	}
	if defaults, _ := at.fields["templateDefaults"].(fields); hasLoose {
		s.visitValue(at, "podSpecPatch", at.below("templateDefaults.podSpecPatch"), defaults["podSpecPatch"])
	}
	return hasLoose
}

func (p *place) below(key string) string {
	return strings.TrimPrefix(p.path+"."+key, ".")
}

func (s *search) visitValue(parent *place, key, path string, value any) (hasLoose bool) {
	if isSetting(key, value) {
		s.Unread = append(s.Unread, path+" changes a pod, and is part of no template that could be judged")
		return false
	}
	if key == "manifestFrom" {
		s.Unread = append(s.Unread, path+" creates a manifest that is not in the input")
	}
	switch typed := value.(type) {
	case fields:
		if isReference(key) {
			s.addReference(path, typed)
		}
		return s.visit(&place{fields: typed, key: key, path: path, parent: parent})
	case []any:
		for i, item := range typed {
			hasLoose = s.visitValue(parent, key, fmt.Sprintf("%s[%d]", path, i), item) || hasLoose
		}
	case string:
		if InText(typed) {
			s.Unread = append(s.Unread, manifestInText(path))
		}
	}
	return hasLoose
}

func (s *search) add(at *place, spec, metadata fields) {
	pod, unread := podFrom(spec, metadata)
	for _, key := range unread {
		s.Unread = append(s.Unread, fmt.Sprintf("%s has a %s that is not as a pod has it", at.path, key))
	}
	s.Pods = append(s.Pods, ownedBy(s.object, pod))
}

func (s *search) addReference(path string, reference fields) {
	name, _ := reference["name"].(string)
	s.References = append(s.References, Reference{Path: path, Name: name})
}

// noteStepReferences finds the steps that take their container from another object.
func (s *search) noteStepReferences(at *place) {
	for i, step := range mappings(at.fields["steps"]) {
		if reference, isSet := step["ref"].(fields); isSet {
			s.addReference(fmt.Sprintf("%s[%d].ref", at.below("steps"), i), reference)
		}
	}
}

func isReference(key string) bool {
	return slices.Contains([]string{"workloadRef", "templateRef", "workflowTemplateRef", "taskRef", "pipelineRef", "ref"}, key)
}

// isSetting reports whether a field asks for something that hardening is about.
func isSetting(key string, value any) bool {
	mapping, isMapping := value.(fields)
	isEmpty := value == nil || value == false || value == "" || isMapping && len(mapping) == 0
	return !isEmpty && slices.Contains([]string{"securityContext", "privileged", "hostNetwork", "hostPID", "hostIPC", "hostPath", "podSpecPatch"}, key)
}

// isPodSpec is false for a list that only adjusts an operator's own containers, such as their resources.
func isPodSpec(at *place) bool {
	containers := mappings(at.fields["containers"])
	isInTemplate := at.key == "spec" && at.parent != nil && strings.HasSuffix(strings.ToLower(at.parent.key), "template")
	return len(containers) > 0 && (isInTemplate || slices.ContainsFunc(containers, isContainer))
}

func isContainer(container fields) bool {
	image, _ := container["image"].(string)
	return image != "" || isSetting("securityContext", container["securityContext"])
}

func metadataOf(at *place) fields {
	if at == nil {
		return nil
	}
	metadata, _ := at.fields["metadata"].(fields)
	return metadata
}

// mappings takes one mapping, or those in a list.
func mappings(value any) (found []fields) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if mapping, isMapping := item.(fields); isMapping {
			found = append(found, mapping)
		}
	}
	return found
}
