package census

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"regexp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/podspec"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/psp"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

// sample is one pod that stands for all the like pods of its owner.
type sample struct {
	sampleKey
	pod     *corev1.Pod
	at      yamlfile.Position
	created time.Time
	// These are set if an SCC or a PodSecurityPolicy has admitted the pod, and so may have filled in its security context.
	isFilledBySCC, isFilledByPSP bool
}

type sampleKey struct {
	parent objectKey
	// revision is the label by which a StatefulSet or a DaemonSet marks the pod's template.
	revision string
	// isOver is set for a pod that has finished or is being deleted.
	isOver   bool
	checksum [sha256.Size]byte
}

func (c *Census) addPod(object manifest.Object, at yamlfile.Position) error {
	phase := corev1.PodPhase(object.Text("status", "phase"))
	delete(object.Body.Object, "status")
	unstructured.RemoveNestedField(object.Body.Object, "metadata", "managedFields")
	live, err := manifest.Decode[corev1.Pod](object)
	if err != nil {
		return malformed(object, err)
	}
	c.noteAPIServer(&live)
	one := &sample{
		pod: c.trimmed(asRequested(&live)), at: at, created: live.CreationTimestamp.Time,
		isFilledBySCC: live.Annotations[scc.ChosenAnnotation] != "", isFilledByPSP: live.Annotations[psp.ChosenAnnotation] != "",
	}
	one.parent = parentOf(&live)
	hasEnded := phase == corev1.PodSucceeded || phase == corev1.PodFailed
	one.isOver = hasEnded || live.DeletionTimestamp != nil
	// An operator replaces a pod that was evicted or deleted, and only that pod shows what the next will be like.
	if one.parent.name != "" && !one.parent.isBuiltIn() {
		one.isOver = hasEnded && (phase == corev1.PodSucceeded || live.Spec.RestartPolicy != corev1.RestartPolicyAlways)
	}
	one.revision = cmp.Or(live.Labels["pod-template-generation"], live.Labels[appsv1.ControllerRevisionHashLabelKey])
	if one.checksum, err = c.checksumOf(one); err != nil {
		return err
	}
	// The choice among replicas must not depend on the order of the input.
	other := c.samples[one.sampleKey]
	if other != nil && other.pod.Name < one.pod.Name {
		one.pod = other.pod
		one.at = other.at
	}
	if other != nil && other.created.After(one.created) {
		one.created = other.created
	}
	c.samples[one.sampleKey] = one
	return nil
}

// checksumOf is equal for replicas, which differ only in their identity and their node.
func (c *Census) checksumOf(one *sample) ([sha256.Size]byte, error) {
	compared := one.pod
	// An operator may build each pod differently, and a policy may read any of it.
	if one.parent.name != "" && (one.parent.isBuiltIn() || !c.ForPolicies) {
		compared = Lean(one.pod)
		compared.ObjectMeta = metav1.ObjectMeta{Annotations: compared.Annotations}
		for _, volume := range compared.Spec.Volumes {
			if volume.PersistentVolumeClaim != nil {
				volume.PersistentVolumeClaim.ClaimName = ""
			}
		}
	}
	encoded, err := compared.Marshal()
	return sha256.Sum256(encoded), err
}

// tokenPattern matches the name of the volume that the server adds for a pod's service account, and mounts at tokenPath.
var tokenPattern = regexp.MustCompile(`^(?:kube-api-access|.+-token)-[a-z0-9]{5}$`)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// asRequested takes out of a live pod what the server, the scheduler and a debugger have added since it was sent.
func asRequested(live *corev1.Pod) *corev1.Pod {
	pod := &corev1.Pod{Spec: live.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: live.Name, GenerateName: live.GenerateName, Namespace: live.Namespace,
		Labels: live.Labels, Annotations: maps.Clone(live.Annotations), OwnerReferences: live.OwnerReferences,
	}}
	for _, added := range []string{corev1.MirrorPodAnnotationKey, corev1.LastAppliedConfigAnnotation, psp.ChosenAnnotation, scc.ChosenAnnotation} {
		delete(pod.Annotations, added)
	}
	spec := &pod.Spec
	spec.NodeName = ""
	spec.Priority = nil
	spec.PreemptionPolicy = nil
	spec.Overhead = nil
	spec.EphemeralContainers = nil
	removeToken(spec)
	return pod
}

func removeToken(spec *corev1.PodSpec) {
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(volume corev1.Volume) bool {
		if volume.Projected == nil && volume.Secret == nil || !tokenPattern.MatchString(volume.Name) {
			return false
		}
		var paths []string
		for container := range podspec.Containers(spec) {
			for _, mount := range container.VolumeMounts {
				if mount.Name == volume.Name {
					paths = append(paths, mount.MountPath)
				}
			}
		}
		if !slices.Equal(sorted.Set(paths), []string{tokenPath}) {
			return false
		}
		for container := range podspec.Containers(spec) {
			container.VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name })
		}
		return true
	})
}

// trimmed keeps the labels, by which webhooks select.
func (c *Census) trimmed(pod *corev1.Pod) *corev1.Pod {
	if c.ForPolicies {
		return pod
	}
	lean := Lean(pod)
	lean.Labels = pod.Labels
	return lean
}

// Lean returns a copy of a pod without the larger of the parts that Pod Security, PodSecurityPolicy and SCCs do not read.
func Lean(pod *corev1.Pod) *corev1.Pod {
	lean := pod.DeepCopy()
	lean.Labels = nil
	maps.DeleteFunc(lean.Annotations, func(key, _ string) bool { return !outline.IsMarkOfAdmission(key) })
	lean.Spec.Hostname = ""
	lean.Spec.Subdomain = ""
	lean.Spec.Affinity = nil
	lean.Spec.Tolerations = nil
	lean.Spec.TopologySpreadConstraints = nil
	for container := range podspec.Containers(&lean.Spec) {
		container.Command = nil
		container.Args = nil
		container.Env = nil
		container.EnvFrom = nil
	}
	return lean
}
