package scc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// attempt is one SCC, made whole for a namespace, on a copy of a pod.
type attempt struct {
	Constraints
	openShift release.Version
	pod       *corev1.Pod
}

func (a attempt) since(minor int) bool {
	return a.openShift.AtLeast(4, minor, 0)
}

// container is a pod's own, and where it stands, such as initContainers[0].
type container struct {
	*corev1.Container
	place string
}

func containersOf(pod *corev1.Pod) []container {
	var all []container
	for i := range pod.Spec.InitContainers {
		all = append(all, container{&pod.Spec.InitContainers[i], fmt.Sprintf("initContainers[%d]", i)})
	}
	for i := range pod.Spec.Containers {
		all = append(all, container{&pod.Spec.Containers[i], fmt.Sprintf("containers[%d]", i)})
	}
	for i := range pod.Spec.EphemeralContainers {
		all = append(all, container{(*corev1.Container)(&pod.Spec.EphemeralContainers[i].EphemeralContainerCommon), fmt.Sprintf("ephemeralContainers[%d]", i)})
	}
	return all
}

// containers leaves out the ephemeral ones for a release that does not look at them.
func (a attempt) containers() []container {
	return slices.DeleteFunc(containersOf(a.pod), func(c container) bool { return !a.since(10) && strings.HasPrefix(c.place, "ephemeral") })
}

func (a attempt) podContext() corev1.PodSecurityContext {
	return *cmp.Or(a.pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
}

// effective returns a container's settings, with the pod's where it has none.
func (a attempt) effective(c container) corev1.SecurityContext {
	own := *cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
	pods := a.podContext()
	own.RunAsUser = cmp.Or(own.RunAsUser, pods.RunAsUser)
	own.RunAsNonRoot = cmp.Or(own.RunAsNonRoot, pods.RunAsNonRoot)
	own.SELinuxOptions = cmp.Or(own.SELinuxOptions, pods.SELinuxOptions)
	return own
}

func isTrue(flag *bool) bool {
	return flag != nil && *flag
}
