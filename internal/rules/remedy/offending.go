package remedy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
)

// These take from a pod what it uses of its node. None is proposed as a fix, since the program would lose what it is there for.
// They serve to name the fields that a rule refuses.

// WithoutHostNamespaces takes away the node's network, processes and IPC.
func WithoutHostNamespaces(p Pod) {
	p.Spec.HostNetwork = false
	p.Spec.HostPID = false
	p.Spec.HostIPC = false
}

// WithoutHostPorts takes away the node's ports.
func WithoutHostPorts(p Pod) {
	for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for i := range container.Ports {
			container.Ports[i].HostPort = 0
		}
	}
}

// WithoutNamedVolumes takes away the source of each volume that the message names, by its name or its index.
func WithoutNamedVolumes(p Pod) {
	for i, volume := range p.Spec.Volumes {
		isByName := p.Violation.Source == violation.PSA && p.isNamed(volume.Name)
		if isByName || strings.Contains(p.Violation.Message, fmt.Sprintf("volumes[%d]", i)) {
			p.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{}
		}
	}
}

// WithoutProbeHosts takes away the hosts that probes and lifecycle handlers call.
func WithoutProbeHosts(p Pod) {
	forget := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
		cmp.Or(get, &corev1.HTTPGetAction{}).Host = ""
		cmp.Or(socket, &corev1.TCPSocketAction{}).Host = ""
	}
	for _, container := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe, container.StartupProbe} {
			if probe != nil {
				forget(probe.HTTPGet, probe.TCPSocket)
			}
		}
		lifecycle := cmp.Or(container.Lifecycle, &corev1.Lifecycle{})
		for _, handler := range []*corev1.LifecycleHandler{lifecycle.PostStart, lifecycle.PreStop} {
			if handler != nil {
				forget(handler.HTTPGet, handler.TCPSocket)
			}
		}
	}
}
