package census

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
)

// partsOf names a pod's containers and volumes.
func partsOf(pod *corev1.Pod) map[string]bool {
	parts := map[string]bool{}
	for container := range podspec.Containers(&pod.Spec) {
		parts["container "+container.Name] = true
	}
	for _, volume := range pod.Spec.Volumes {
		parts["volume "+volume.Name] = true
	}
	return parts
}

// injection is the containers and volumes that a pod has and its template lacks.
type injection struct {
	// from is the pod that has them.
	from *corev1.Pod
	// created is when that was made.
	created time.Time
	// names is empty if there are none.
	names []string
}

func injectionOf(one *sample, templateParts map[string]bool) injection {
	found := injection{from: one.pod, created: one.created}
	for part := range partsOf(one.pod) {
		if !templateParts[part] {
			found.names = append(found.names, part)
		}
	}
	slices.Sort(found.names)
	return found
}

// containers returns the names of the injected containers.
func (i injection) containers() (names []string) {
	for _, part := range i.names {
		if name, isContainer := strings.CutPrefix(part, "container "); isContainer {
			names = append(names, name)
		}
	}
	return names
}

// String names the containers or, if there are none, the volumes.
func (i injection) String() string {
	if containers := i.containers(); len(containers) > 0 {
		return "container " + strings.Join(containers, ", ")
	}
	return strings.Join(i.names, ", ")
}

// into returns a copy of a template with the injected parts, and with the volumes that those containers mount.
func (i injection) into(template *corev1.Pod) *corev1.Pod {
	pod := template.DeepCopy()
	own := partsOf(pod)
	wanted := slices.Clone(i.names)
	take := func(from []corev1.Container) (taken []corev1.Container) {
		for _, container := range from {
			if part := "container " + container.Name; slices.Contains(i.names, part) && !own[part] {
				taken = append(taken, container)
				for _, mount := range container.VolumeMounts {
					wanted = append(wanted, "volume "+mount.Name)
				}
			}
		}
		return taken
	}
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, take(i.from.Spec.InitContainers)...)
	pod.Spec.Containers = append(pod.Spec.Containers, take(i.from.Spec.Containers)...)
	for _, volume := range i.from.Spec.Volumes {
		if part := "volume " + volume.Name; slices.Contains(wanted, part) && !own[part] {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return pod
}

// injections are distinct by what they add.
type injections []injection

func (all injections) with(one injection) injections {
	if len(one.names) == 0 || slices.ContainsFunc(all, func(other injection) bool { return slices.Equal(other.names, one.names) }) {
		return all
	}
	return append(all, one)
}
