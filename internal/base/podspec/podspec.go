// Package podspec walks the parts of a pod.
package podspec

import (
	"iter"

	corev1 "k8s.io/api/core/v1"
)

// Containers yields the init containers of a pod, and then the others. The caller may change them.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range containers {
				if !yield(&containers[i]) {
					return
				}
			}
		}
	}
}
