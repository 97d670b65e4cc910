package podtemplate

import (
	"maps"
	"slices"
)

// Loose containers are those that stand outside a pod's spec, as in Argo's Workflows and Tekton's Tasks.

// containerKeys are the keys that hold a container, or a list of them.
func containerKeys() []string {
	return []string{"container", "script", "steps", "containerSet", "sidecars", "initContainers"}
}

// inheritedKeys are the settings that apply to all the loose containers below them.
func inheritedKeys() []string {
	return []string{
		"securityContext", "hostNetwork", "hostPID", "hostIPC", "hostUsers", "serviceAccountName", "runtimeClassName", "volumes",
		"podTemplate", "taskRunTemplate", "stepTemplate", "templateDefaults",
	}
}

// looseContainers returns all but the init containers, or those if there are no others.
func looseContainers(at fields) (containers []fields) {
	set, _ := at["containerSet"].(fields)
	stepDefaults, _ := at["stepTemplate"].(fields)
	for _, step := range mappings(at["steps"]) {
		if step["ref"] == nil {
			containers = append(containers, overlay(stepDefaults, step))
		}
	}
	containers = slices.Concat(mappings(at["container"]), mappings(at["script"]), mappings(set["containers"]), containers, mappings(at["sidecars"]))
	if len(containers) == 0 {
		containers = mappings(at["initContainers"])
	}
	if !slices.ContainsFunc(containers, isContainer) {
		return nil
	}
	return containers
}

// assemble returns the spec of the pod that the loose containers at a place run in. A nearer setting wins over one above it.
func assemble(at *place) fields {
	own := at.fields
	for above := at.parent; above != nil; above = above.parent {
		own = withDefaults(own, above.fields["templateDefaults"])
	}
	spec := fields{"containers": looseContainers(own)}
	if slices.ContainsFunc(containerKeys(), func(key string) bool { return key != "initContainers" && own[key] != nil }) {
		spec["initContainers"] = mappings(own["initContainers"])
	}
	volumes := mappings(own["volumes"])
	inherit(spec, own)
	for above := at; above != nil; above = above.parent {
		for _, settings := range settingsAt(above.fields) {
			inherit(spec, settings)
			volumes = append(volumes, mappings(settings["volumes"])...)
		}
	}
	spec["volumes"] = usedVolumes(volumes, len(mappings(own["volumes"])), slices.Concat(looseContainers(own), mappings(own["initContainers"])))
	return spec
}

// withDefaults leaves out the defaults for a kind of container that the template does not have.
func withDefaults(own fields, value any) fields {
	defaults, _ := value.(fields)
	defaults = maps.Clone(defaults)
	for _, key := range []string{"container", "script", "containerSet"} {
		if own[key] == nil {
			delete(defaults, key)
		}
	}
	return overlay(defaults, own)
}

// settingsAt returns a mapping and those in it that hold a pod's settings.
func settingsAt(at fields) []fields {
	forTasks, _ := at["taskRunTemplate"].(fields)
	return slices.Concat(mappings(at["podTemplate"]), mappings(forTasks["podTemplate"]), []fields{forTasks, at})
}

func inherit(spec, from fields) {
	for _, key := range []string{"securityContext", "hostNetwork", "hostPID", "hostIPC", "hostUsers", "serviceAccountName", "runtimeClassName"} {
		if spec[key] == nil && from[key] != nil {
			spec[key] = from[key]
		}
	}
}

// usedVolumes keeps the first volume of each name: the template's own, and those from above it that a container mounts.
func usedVolumes(volumes []fields, own int, containers []fields) (used []fields) {
	var mounts []fields
	for _, container := range containers {
		mounts = append(mounts, mappings(container["volumeMounts"])...)
	}
	for i, volume := range volumes {
		name, _ := volume["name"].(string)
		hasName := func(other fields) bool { return other["name"] == name }
		if (i < own || volume["hostPath"] != nil || slices.ContainsFunc(mounts, hasName)) && !slices.ContainsFunc(used, hasName) {
			used = append(used, volume)
		}
	}
	return used
}

// overlay merges own onto defaults, at every depth.
func overlay(defaults, own fields) fields {
	merged := fields{}
	maps.Copy(merged, defaults)
	for key, value := range own {
		below, hasDefaults := defaults[key].(fields)
		if mapping, isMapping := value.(fields); isMapping && hasDefaults {
			value = overlay(below, mapping)
		}
		merged[key] = value
	}
	return merged
}
