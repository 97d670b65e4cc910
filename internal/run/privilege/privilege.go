// Package privilege lists what a product's workloads ask of a cluster: their images, and what hardening does not give to every pod.
package privilege

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

// Workload is one pod of a workload, as it was written.
type Workload struct {
	ID, Namespace string
	Annotations   map[string]string
	Spec          corev1.PodSpec
}

// Describe returns the product with the workloads' images and privileges. The objects may grant them more.
func Describe(product result.Product, workloads []Workload, objects []manifest.Object) *result.Product {
	var privileges []result.Privilege
	var images []string
	grants := grantsIn(objects)
	for _, workload := range workloads {
		names := slices.Concat(ofPod(workload.Spec), ofAnnotations(workload.Annotations), grants.to(workload))
		for container := range podspec.Containers(&workload.Spec) {
			images = append(images, container.Image)
			names = append(names, ofContainer(container, workload.Spec.SecurityContext)...)
		}
		for _, name := range names {
			privileges = append(privileges, result.Privilege{Workload: workload.ID, Privilege: name})
		}
	}
	slices.SortFunc(privileges, func(a, b result.Privilege) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Privilege, b.Privilege))
	})
	product.Privileges = slices.Compact(privileges)
	product.Images = slices.DeleteFunc(sorted.Set(images), func(image string) bool { return image == "" })
	return &product
}

// list collects the names of the privileges that are asked for.
type list []string

func (l *list) addIf(isAsked bool, name string) {
	if isAsked {
		*l = append(*l, name)
	}
}

func ofPod(spec corev1.PodSpec) (found list) {
	found.addIf(spec.HostNetwork, "the node's network")
	found.addIf(spec.HostPID, "the node's processes")
	found.addIf(spec.HostIPC, "the node's shared memory")
	for _, volume := range spec.Volumes {
		if volume.HostPath != nil {
			found = append(found, "the node's path "+volume.HostPath.Path+", "+accessTo(volume.Name, spec))
		}
	}
	if security := spec.SecurityContext; security != nil {
		for _, sysctl := range security.Sysctls {
			found = append(found, "the sysctl "+sysctl.Name)
		}
		if security.FSGroup != nil {
			found = append(found, fmt.Sprint("the fixed fsGroup ", *security.FSGroup))
		}
	}
	return found
}

func accessTo(volume string, spec corev1.PodSpec) string {
	for container := range podspec.Containers(&spec) {
		if slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume && !mount.ReadOnly }) {
			return "writable"
		}
	}
	return "read-only"
}

func ofContainer(container *corev1.Container, pod *corev1.PodSecurityContext) (found list) {
	own := cmp.Or(container.SecurityContext, &corev1.SecurityContext{})
	pod = cmp.Or(pod, &corev1.PodSecurityContext{})
	found.addIf(ptr.Deref(own.Privileged, false), "a privileged container")
	found.addIf(ptr.Deref(own.AllowPrivilegeEscalation, false), "privilege escalation")
	found.addIf(ptr.Deref(own.ProcMount, "") == corev1.UnmaskedProcMount, "an unmasked /proc")
	found.addIf(!ptr.Deref(cmp.Or(own.RunAsNonRoot, pod.RunAsNonRoot), true) && cmp.Or(own.RunAsUser, pod.RunAsUser) == nil, "the user root, if its image asks for it")
	if user := cmp.Or(own.RunAsUser, pod.RunAsUser); user != nil {
		found.addIf(*user == 0, "the user root")
		found.addIf(*user != 0, fmt.Sprint("the fixed user ", *user))
	}
	for _, capability := range cmp.Or(own.Capabilities, &corev1.Capabilities{}).Add {
		found = append(found, "the capability "+string(capability))
	}
	for _, port := range container.Ports {
		found.addIf(port.HostPort != 0, fmt.Sprint("the node's port ", port.HostPort))
	}
	seccomp := cmp.Or(own.SeccompProfile, pod.SeccompProfile, &corev1.SeccompProfile{})
	found.addIf(seccomp.Type == corev1.SeccompProfileTypeUnconfined, "no seccomp filter")
	found.addIf(seccomp.LocalhostProfile != nil, "the node's seccomp profile "+ptr.Deref(seccomp.LocalhostProfile, ""))
	appArmor := cmp.Or(own.AppArmorProfile, pod.AppArmorProfile, &corev1.AppArmorProfile{})
	found.addIf(appArmor.Type == corev1.AppArmorProfileTypeUnconfined, "no AppArmor profile")
	selinux := cmp.Or(own.SELinuxOptions, pod.SELinuxOptions, &corev1.SELinuxOptions{})
	found.addIf(selinux.Type != "", "the SELinux type "+selinux.Type)
	return found
}

// ofAnnotations reads the older way to turn AppArmor or seccomp off.
func ofAnnotations(annotations map[string]string) (found list) {
	for key, value := range annotations {
		found.addIf(value == "unconfined" && strings.Contains(key, "apparmor.security."), "no AppArmor profile")
		found.addIf(value == "unconfined" && strings.Contains(key, "seccomp.security."), "no seccomp filter")
	}
	return found
}
