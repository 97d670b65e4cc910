// Package specimen builds the smallest pod that breaks some rules.
package specimen

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

const (
	defaultContainer = "app"
	defaultSysctl    = "kernel.msgmax"
)

// DefaultHostPort is for a message that names no port.
const DefaultHostPort = 8080

// Pod is a pod that is being built. It and its containers always have a security context until Finish.
type Pod struct {
	corev1.PodTemplateSpec
}

// New returns a pod with the containers that the violations name, or with one container if they name none.
func New(violations []violation.Violation, image string) *Pod {
	var names []string
	for _, one := range violations {
		names = append(names, one.Containers...)
	}
	p := &Pod{}
	p.Spec.SecurityContext = &corev1.PodSecurityContext{}
	for _, name := range sorted.Set(OrElse(names, defaultContainer)) {
		p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: name, Image: image, SecurityContext: &corev1.SecurityContext{}})
	}
	return p
}

// Containers returns the named containers, and the others. With no names, all count as named.
func (p *Pod) Containers(names []string) (named, others []*corev1.Container) {
	for i := range p.Spec.Containers {
		if container := &p.Spec.Containers[i]; len(names) == 0 || slices.Contains(names, container.Name) {
			named = append(named, container)
		} else {
			others = append(others, container)
		}
	}
	return named, others
}

// Change changes the security context of the named containers.
func (p *Pod) Change(names []string, change func(*corev1.SecurityContext)) {
	named, _ := p.Containers(names)
	for _, container := range named {
		change(container.SecurityContext)
	}
}

// AddCapabilities adds capabilities to the named containers.
func (p *Pod) AddCapabilities(names, capabilities []string) {
	p.Change(names, func(c *corev1.SecurityContext) {
		c.Capabilities = cmp.Or(c.Capabilities, &corev1.Capabilities{})
		for _, name := range capabilities {
			c.Capabilities.Add = sorted.Set(c.Capabilities.Add, []corev1.Capability{corev1.Capability(name)})
		}
	})
}

// AddSysctls sets the named sysctls, or an unsafe one if none is named.
func (p *Pod) AddSysctls(names []string) {
	for _, name := range sorted.Set(OrElse(names, defaultSysctl)) {
		p.Spec.SecurityContext.Sysctls = append(p.Spec.SecurityContext.Sysctls, corev1.Sysctl{Name: name, Value: "1"})
	}
}

// AddHostPorts spreads the ports over the named containers, so that each has at least one. A port that is reused gets its own host IP.
func (p *Pod) AddHostPorts(names, numbers []string) {
	named, _ := p.Containers(names)
	numbers = OrElse(numbers, strconv.Itoa(DefaultHostPort))
	for i := range max(len(named), len(numbers)) {
		number, _ := strconv.ParseUint(numbers[i%len(numbers)], 10, 16) // one that is cut or too large is 0 or the largest
		port := corev1.ContainerPort{ContainerPort: int32(cmp.Or(number, DefaultHostPort)), HostPort: int32(cmp.Or(number, DefaultHostPort))}
		if i >= len(numbers) {
			port.HostIP = fmt.Sprint("127.0.0.", i)
		}
		named[i%len(named)].Ports = append(named[i%len(named)].Ports, port)
	}
}

// AddVolume adds a volume of a type, unless the pod has one with that name.
func (p *Pod) AddVolume(name, kind string) {
	if !slices.ContainsFunc(p.Spec.Volumes, func(volume corev1.Volume) bool { return volume.Name == name }) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: volumeOf(kind)})
	}
}

// volumeOf returns the smallest valid source for a type of volume. A rare type becomes NFS.
func volumeOf(kind string) corev1.VolumeSource {
	const server = "storage.invalid"
	switch strings.ToLower(kind) {
	case "hostpath":
		return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp"}}
	case "iscsi":
		return corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{TargetPortal: server, IQN: "iqn.2000-01.invalid.storage:disk"}}
	case "gitrepo":
		return corev1.VolumeSource{GitRepo: &corev1.GitRepoVolumeSource{Repository: "https://" + server}}
	case "flexvolume":
		return corev1.VolumeSource{FlexVolume: &corev1.FlexVolumeSource{Driver: server + "/disk"}}
	case "cephfs":
		return corev1.VolumeSource{CephFS: &corev1.CephFSVolumeSource{Monitors: []string{server}}}
	case "rbd":
		return corev1.VolumeSource{RBD: &corev1.RBDVolumeSource{CephMonitors: []string{server}, RBDImage: "disk"}}
	case "glusterfs":
		return corev1.VolumeSource{Glusterfs: &corev1.GlusterfsVolumeSource{EndpointsName: "storage", Path: "disk"}}
	case "azurefile":
		return corev1.VolumeSource{AzureFile: &corev1.AzureFileVolumeSource{SecretName: "storage", ShareName: "disk"}}
	case "awselasticblockstore":
		return corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "disk"}}
	default:
		return corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{Server: server, Path: "/"}}
	}
}

// Finish returns the pod without its empty security contexts.
func (p *Pod) Finish() corev1.PodTemplateSpec {
	if reflect.ValueOf(*p.Spec.SecurityContext).IsZero() {
		p.Spec.SecurityContext = nil
	}
	for i, container := range p.Spec.Containers {
		if *container.SecurityContext == (corev1.SecurityContext{}) {
			p.Spec.Containers[i].SecurityContext = nil
		}
	}
	return p.PodTemplateSpec
}

// OrElse returns the values, or only the fallback if there are none.
func OrElse(values []string, fallback string) []string {
	if len(values) == 0 {
		return []string{fallback}
	}
	return values
}

// Captures returns the first group of each match in the texts.
func Captures(pattern *regexp.Regexp, texts ...string) (found []string) {
	for _, text := range texts {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(found, match[1]) {
				found = append(found, match[1])
			}
		}
	}
	return found
}
