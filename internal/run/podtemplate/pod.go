package podtemplate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// podFrom reads a template key by key, since its owner adds keys of its own and fills in parameters later. It also returns
// the keys that hardening is about, and that could not be read.
func podFrom(spec, metadata fields) (pod *corev1.Pod, unread []string) {
	pod = &corev1.Pod{}
	rest := maps.Clone(spec)
	for key, containers := range map[string]*[]corev1.Container{"containers": &pod.Spec.Containers, "initContainers": &pod.Spec.InitContainers} {
		delete(rest, key)
		for _, written := range listOf(spec[key]) {
			var container corev1.Container
			unread = append(unread, decodeEach(withResources(written), &container)...)
			*containers = append(*containers, container)
		}
	}
	// No pod is created with these, so they are judged as the containers that they would become.
	delete(rest, "ephemeralContainers")
	for _, written := range listOf(spec["ephemeralContainers"]) {
		var container corev1.Container
		unread = append(unread, decodeEach(written, &container)...)
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	unread = append(unread, decodeEach(rest, &pod.Spec)...)
	decodeEach(fields{"labels": metadata["labels"], "annotations": metadata["annotations"]}, &pod.ObjectMeta)
	fillIn(pod)
	slices.Sort(unread)
	return pod, slices.Compact(unread)
}

func listOf(value any) []fields {
	if assembled, isAssembled := value.([]fields); isAssembled {
		return assembled
	}
	return mappings(value)
}

// withResources copies Tekton's computeResources to resources.
func withResources(container fields) fields {
	if resources := container["computeResources"]; resources != nil {
		return overlay(container, fields{"resources": resources})
	}
	return container
}

func decodeEach[T any](from fields, into *T) (unread []string) {
	for key, value := range from {
		encoded, err := json.Marshal(fields{key: value})
		// A failure may leave half of the field behind, so it is tried on another value first.
		if err == nil && json.Unmarshal(encoded, new(T)) == nil && json.Unmarshal(encoded, into) == nil {
			continue
		}
		if isSetting(key, value) || slices.Contains([]string{"volumes", "ports", "hostUsers"}, key) {
			unread = append(unread, key)
		}
	}
	return unread
}

// fillIn adds what the template's owner would, and what the server demands before it asks any policy.
func fillIn(pod *corev1.Pod) {
	maps.DeleteFunc(pod.Labels, func(_, value string) bool { return len(validation.IsValidLabelValue(value)) > 0 })
	taken := map[string]bool{}
	for _, containers := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range containers {
			container := &containers[i]
			if len(validation.IsDNS1123Label(container.Name)) > 0 {
				container.Name = "main"
			}
			if taken[container.Name] {
				container.Name = fmt.Sprintf("container-%d", len(taken)+1)
			}
			taken[container.Name] = true
			container.Image = cmp.Or(strings.TrimSpace(container.Image), "template.invalid/unnamed")
			for _, probe := range []**corev1.Probe{&container.LivenessProbe, &container.ReadinessProbe, &container.StartupProbe} {
				*probe = withPort(*probe)
			}
			for _, mount := range container.VolumeMounts {
				addVolume(&pod.Spec, mount.Name, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
			}
		}
	}
}

// withPort completes a probe as Knative does, which lets one leave out its port or its whole action.
func withPort(probe *corev1.Probe) *corev1.Probe {
	port := intstr.FromInt32(8080)
	switch {
	case probe == nil, probe.ProbeHandler == corev1.ProbeHandler{}:
		return nil
	case probe.HTTPGet != nil:
		probe.HTTPGet.Port = cmp.Or(probe.HTTPGet.Port, port)
	case probe.TCPSocket != nil:
		probe.TCPSocket.Port = cmp.Or(probe.TCPSocket.Port, port)
	}
	return probe
}

func addVolume(spec *corev1.PodSpec, name string, source corev1.VolumeSource) {
	if !slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }) {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	}
}
