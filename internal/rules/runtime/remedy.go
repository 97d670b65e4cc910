package runtime

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/remedy"
)

// PortSysctl is the pod's own setting for FirstOpenPort. Pod Security allows it at every level.
const PortSysctl = "net.ipv4.ip_unprivileged_port_start"

// RemedyFor returns the change to a pod that lets its program do what it tried. It has no Apply if none is known.
func RemedyFor(v violation.Violation, pod *corev1.PodSpec) remedy.Remedy {
	switch attempt := AttemptOf(v); {
	case len(attempt.Capabilities) > 0:
		return addCapabilities(attempt)
	case attempt.Port != 0:
		return openPort(attempt.Port)
	case attempt.Path != "" && isInVolume(attempt.Path, v, pod):
		if v.Rule == Denied {
			return shareVolumes()
		}
	case attempt.MountPoint() != "":
		return mountEmptyDir(attempt)
	}
	return remedy.Remedy{}
}

func concerns(v violation.Violation, container *corev1.Container) bool {
	return len(v.Containers) == 0 || slices.Contains(v.Containers, container.Name)
}

func isInVolume(file string, v violation.Violation, pod *corev1.PodSpec) bool {
	for container := range podspec.Containers(pod) {
		for _, mount := range container.VolumeMounts {
			if concerns(v, container) && strings.HasPrefix(file+"/", strings.TrimSuffix(mount.MountPath, "/")+"/") {
				return true
			}
		}
	}
	return false
}

func addCapabilities(attempt Attempt) remedy.Remedy {
	return remedy.Remedy{
		Summary:   "add " + attempt.NameCapabilities(),
		GivesAway: "the level restricted refuses a pod with " + attempt.NameCapabilities(),
		Apply: remedy.InContainers(func(c *corev1.SecurityContext) {
			c.Capabilities = cmp.Or(c.Capabilities, &corev1.Capabilities{})
			for _, name := range attempt.Capabilities {
				if !slices.Contains(c.Capabilities.Add, name) {
					c.Capabilities.Add = append(c.Capabilities.Add, name)
				}
			}
		}),
	}
}

// openPort does not add NET_BIND_SERVICE, since a process that is not root loses added capabilities when it starts.
func openPort(port int) remedy.Remedy {
	return remedy.Remedy{
		Summary:   fmt.Sprintf("set the sysctl %s to %d", PortSysctl, port),
		GivesAway: fmt.Sprintf("any process of the pod may listen on %d and up; a program that can move to a port from %d up needs no such setting", port, FirstOpenPort),
		Apply: func(p remedy.Pod) {
			others := slices.DeleteFunc(p.Context().Sysctls, func(one corev1.Sysctl) bool { return one.Name == PortSysctl })
			p.Context().Sysctls = slices.Concat(others, []corev1.Sysctl{{Name: PortSysctl, Value: strconv.Itoa(port)}})
		},
	}
}

func shareVolumes() remedy.Remedy {
	const group = 65532
	return remedy.Remedy{
		Summary:   fmt.Sprint("set fsGroup to ", group),
		GivesAway: "every container of the pod may use its volumes' files, and the kubelet changes their group at each mount",
		Apply:     func(p remedy.Pod) { p.Context().FSGroup = cmp.Or(p.Context().FSGroup, new(int64(group))) },
	}
}

var wordPattern = regexp.MustCompile(`[a-z0-9]{1,12}`)

func mountEmptyDir(attempt Attempt) remedy.Remedy {
	const mostWords = 4
	folder := attempt.MountPoint()
	loss := "it hides what the image has in " + folder
	if folder == attempt.Path {
		loss = "the program finds " + folder + " already there, which a mkdir without -p takes for an error"
	}
	words := wordPattern.FindAllString(strings.ToLower(folder), -1)
	name := strings.Join(append([]string{"writable"}, words[max(len(words)-mostWords, 0):]...), "-")
	return remedy.Remedy{
		Summary:   "mount an emptyDir at " + folder,
		GivesAway: loss + ", and what is written there goes with the pod",
		Apply: func(p remedy.Pod) {
			if !slices.ContainsFunc(p.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }) {
				p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
			}
			for container := range podspec.Containers(&p.Spec) {
				if concerns(p.Violation, container) {
					container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: folder})
				}
			}
		},
	}
}
