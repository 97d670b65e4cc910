package kind

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/gauntlet-e2e/gauntlet/framework/cluster"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/nodes"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
	etcd              = "etcd"

	apiServerDir = "/etc/gauntlet/apiserver"
	auditLogDir  = "/var/log/kubernetes"
)

// apiServerFiles have the same paths on the node and in the pod.
func apiServerFiles() profile.APIServerFiles {
	return profile.APIServerFiles{
		Admission:        apiServerDir + "/admission.yaml",
		AuditPolicy:      apiServerDir + "/audit-policy.yaml",
		Encryption:       apiServerDir + "/encryption.yaml",
		KubeletAuthority: apiServerDir + "/kubelet-ca.crt",
		AuditLog:         auditLogDir + "/audit.log",
	}
}

// components returns the components' settings: those of the profile, and those that every kind cluster needs.
func (c *kindCluster) components() profile.Components {
	components := c.spec.Profile.Components(c.image.kubernetes, apiServerFiles())
	// Without the key, the server could no longer read its Secrets.
	if c.encrypted {
		components.APIServer["encryption-provider-config"] = apiServerFiles().Encryption
	}
	// With leader election, a restarted component would wait for the old lease, and one that is starved of CPU would exit.
	components.Scheduler["leader-elect"] = "false"
	components.ControllerManager["leader-elect"] = "false"
	// At the default of 20 requests a second, refusals queue up and their events are dropped.
	maps.Copy(components.ControllerManager, profile.Flags{"kube-api-qps": "2000", "kube-api-burst": "2000"})
	// A new node keeps its taint until the controller next looks.
	components.ControllerManager["node-monitor-period"] = "1s"
	return components
}

func manifestPath(component string) string {
	return cluster.StaticPodDir + "/" + component + ".yaml"
}

// generateStaticPods has kubeadm write the manifests, and keeps them as the base of every later change.
func (c *kindCluster) generateStaticPods(ctx context.Context) error {
	if err := c.kubeadm(ctx, c.controlPlane(), "init", "phase", "control-plane", "all"); err != nil {
		return err
	}
	c.kubeadmPods = map[string]*corev1.Pod{}
	for _, component := range []string{apiServer, controllerManager, scheduler} {
		manifest, err := c.controlPlane().Exec(ctx, nil, "cat", manifestPath(component))
		if err != nil {
			return err
		}
		var pod corev1.Pod
		if err := yaml.Unmarshal(manifest, &pod); err != nil {
			return fmt.Errorf("reading kubeadm's manifest of %s: %w", component, err)
		}
		if len(pod.Spec.Containers) != 1 {
			return fmt.Errorf("kubeadm's manifest of %s has %d containers, not one", component, len(pod.Spec.Containers))
		}
		c.kubeadmPods[component] = &pod
	}
	return nil
}

// writeStaticPods gives components the profile's settings. A running kubelet then replaces their pods.
func (c *kindCluster) writeStaticPods(ctx context.Context, names ...string) error {
	const stagingDir = "/etc/gauntlet/staging"
	c.encrypted = c.encrypted || c.spec.Profile.HardensNodes()
	components := c.components()
	flags := map[string]profile.Flags{
		apiServer: components.APIServer, controllerManager: components.ControllerManager, scheduler: components.Scheduler,
	}
	files := nodes.Files{apiServerFiles().Admission: c.spec.Profile.AdmissionConfig, apiServerFiles().AuditPolicy: components.AuditPolicy}
	// The kubelet must not see half a file.
	move := []string{"mv", "--target-directory=" + cluster.StaticPodDir}
	for _, name := range names {
		manifest, err := yaml.Marshal(staticPod(c.kubeadmPods[name], flags[name], c.generation))
		if err != nil {
			return fmt.Errorf("encoding the manifest of %s: %w", name, err)
		}
		staged := stagingDir + "/" + name + ".yaml"
		files[staged] = string(manifest)
		move = append(move, staged)
	}
	if err := nodes.Write(ctx, c.controlPlane(), files); err != nil {
		return err
	}
	return c.controlPlane().run(ctx, move...)
}

func staticPod(original *corev1.Pod, flags profile.Flags, generation int) *corev1.Pod {
	pod := original.DeepCopy()
	// The kubelet replaces a pod only if its manifest changes, and a new admission file alone would not do that.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "gauntlet/generation", strconv.Itoa(generation))
	// An API server with open watches would use up any grace period.
	pod.Spec.TerminationGracePeriodSeconds = new(int64(1))
	container := &pod.Spec.Containers[0]
	container.Command = withFlags(container.Command, flags)
	if pod.Name == apiServer {
		mountHostPath(pod, "gauntlet-config", apiServerDir, true)
		mountHostPath(pod, "gauntlet-audit", auditLogDir, false)
	}
	if flags["anonymous-auth"] == "false" {
		probeByConnecting(container)
	}
	return pod
}

func withFlags(command []string, flags profile.Flags) []string {
	command = slices.DeleteFunc(command, func(argument string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(argument, "--"), "=")
		_, replaced := flags[name]
		return replaced
	})
	return append(command, flags.Arguments()...)
}

func mountHostPath(pod *corev1.Pod, name, path string, readOnly bool) {
	source := &corev1.HostPathVolumeSource{Path: path, Type: new(corev1.HostPathDirectoryOrCreate)}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: source}})
	container := &pod.Spec.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly})
}

// probeByConnecting turns kubeadm's HTTP probes into TCP probes. They are anonymous, so they would get 401 and kill the server.
func probeByConnecting(container *corev1.Container) {
	for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		if probe != nil && probe.HTTPGet != nil {
			probe.TCPSocket = &corev1.TCPSocketAction{Host: probe.HTTPGet.Host, Port: probe.HTTPGet.Port}
			probe.HTTPGet = nil
		}
	}
}
