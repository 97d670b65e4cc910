package podtemplate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// revisionHash stands for the hash by which a controller tells its templates apart. It is as long as a real one.
const revisionHash = "5d8f7c9b64"

// asCreated adds to a pod what its workload's controller adds to the template.
func asCreated(workload manifest.Object, pod *corev1.Pod) *corev1.Pod {
	pod.GenerateName = strings.TrimSuffix(pod.Name, "template")
	switch workload.Body.GetKind() {
	case "Deployment":
		pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: revisionHash})
	case "StatefulSet":
		addIdentity(workload, pod)
	case "DaemonSet":
		pod.Labels = labels.Merge(pod.Labels, labels.Set{appsv1.ControllerRevisionHashLabelKey: revisionHash, "pod-template-generation": "1"})
		addDaemonTolerations(&pod.Spec)
		bindToNode(&pod.Spec)
	case "Job", "CronJob":
		addJobMarks(workload, pod)
	}
	return pod
}

// addIdentity makes a pod the first of its StatefulSet. A claim takes the place of the template's volume of the same name.
func addIdentity(set manifest.Object, pod *corev1.Pod) {
	name := cmp.Or(set.Body.GetName(), set.Body.GetGenerateName()+"xxxxx")
	ordinal, _, _ := unstructured.NestedInt64(set.Body.Object, "spec", "ordinals", "start")
	pod.Name = fmt.Sprintf("%s-%d", name, ordinal)
	pod.Spec.Hostname = pod.Name
	pod.Spec.Subdomain = set.Text("spec", "serviceName")
	pod.Labels = labels.Merge(pod.Labels, labels.Set{
		appsv1.ControllerRevisionHashLabelKey: name + "-" + revisionHash,
		appsv1.StatefulSetPodNameLabel:        pod.Name,
		appsv1.PodIndexLabel:                  strconv.FormatInt(ordinal, 10),
	})
	var claimed []corev1.Volume
	for _, template := range claimTemplates(set) {
		volume, _, _ := unstructured.NestedString(template, "metadata", "name")
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume + "-" + pod.Name}
		claimed = append(claimed, corev1.Volume{Name: volume, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(other corev1.Volume) bool { return other.Name == volume })
	}
	pod.Spec.Volumes = append(claimed, pod.Spec.Volumes...)
}

func claimTemplates(set manifest.Object) []fields {
	templates, _, _ := unstructured.NestedFieldNoCopy(set.Body.Object, "spec", "volumeClaimTemplates")
	return mappings(templates)
}

// Claims returns the PersistentVolumeClaims that a workload's controller creates before its first pod.
func Claims(workload manifest.Object) (claims []manifest.Object) {
	selector, _, _ := unstructured.NestedStringMap(workload.Body.Object, "spec", "selector", "matchLabels")
	for _, template := range claimTemplates(workload) {
		claim := (&unstructured.Unstructured{Object: template}).DeepCopy()
		claim.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"))
		claim.SetName(claim.GetName() + "-" + workload.Body.GetName() + "-0")
		claim.SetNamespace(workload.Namespace())
		claim.SetLabels(labels.Merge(claim.GetLabels(), selector))
		claims = append(claims, manifest.Object{Body: claim})
	}
	return claims
}

// addDaemonTolerations lets a pod stay on a node that is in trouble.
func addDaemonTolerations(spec *corev1.PodSpec) {
	taints := []corev1.Taint{
		{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoExecute},
		{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute},
	}
	unschedulable := []string{corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable}
	if spec.HostNetwork {
		unschedulable = append(unschedulable, corev1.TaintNodeNetworkUnavailable)
	}
	for _, key := range unschedulable {
		taints = append(taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
	for _, taint := range taints {
		added := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect}
		spec.Tolerations = append(slices.DeleteFunc(spec.Tolerations, func(own corev1.Toleration) bool { return own.MatchToleration(&added) }), added)
	}
}

// bindToNode replaces the required node affinity with one that names a single node.
func bindToNode(spec *corev1.PodSpec) {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	spec.Affinity.NodeAffinity = cmp.Or(spec.Affinity.NodeAffinity, &corev1.NodeAffinity{})
	byName := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{cmp.Or(spec.NodeName, "node")}}
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{byName}}},
	}
}

// replicaSetOf returns the first ReplicaSet of a Deployment or a Rollout, without its name and its owner.
func replicaSetOf(deployment manifest.Object) *unstructured.Unstructured {
	own, _, _ := unstructured.NestedMap(deployment.Body.Object, "spec")
	spec := fields{}
	for _, key := range []string{"replicas", "minReadySeconds", "selector", "template"} {
		if own[key] != nil {
			spec[key] = own[key]
		}
	}
	for _, path := range [][]string{{"template", "metadata", "labels"}, {"selector", "matchLabels"}} {
		// The server refuses a spec of another shape.
		_ = unstructured.SetNestedField(spec, revisionHash, append(path, appsv1.DefaultDeploymentUniqueLabelKey)...)
	}
	podLabels, _, _ := unstructured.NestedMap(spec, "template", "metadata", "labels")
	set := &unstructured.Unstructured{Object: fields{"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": fields{"labels": podLabels}, "spec": spec}}
	annotations := labels.Merge(deployment.Body.GetAnnotations(), labels.Set{"deployment.kubernetes.io/revision": "1"})
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	set.SetAnnotations(annotations)
	return set
}

// addJobMarks adds the labels that the server gives a new Job's template, and the index of an indexed Job's first pod.
func addJobMarks(workload manifest.Object, pod *corev1.Pod) {
	path := workload.TemplatePath()
	found, _, _ := unstructured.NestedFieldNoCopy(workload.Body.Object, path[:len(path)-1]...)
	spec, _ := found.(fields)
	if job := pod.OwnerReferences[0]; spec["manualSelector"] != true {
		marks := labels.Set{"job-name": job.Name, batchv1.JobNameLabel: job.Name, "controller-uid": string(job.UID), batchv1.ControllerUidLabel: string(job.UID)}
		pod.Labels = labels.Merge(marks, pod.Labels)
	}
	if spec["completionMode"] == string(batchv1.IndexedCompletion) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, "0")
		metav1.SetMetaDataLabel(&pod.ObjectMeta, batchv1.JobCompletionIndexAnnotation, "0")
	}
}

// WhyDormant says why a workload is meant to have no pod now, or returns "".
func WhyDormant(workload manifest.Object) string {
	spec, _ := workload.Body.Object["spec"].(fields)
	job := spec
	if workload.Body.GetKind() == "CronJob" {
		found, _, _ := unstructured.NestedFieldNoCopy(spec, "jobTemplate", "spec")
		job, _ = found.(fields)
	}
	switch none := int64(0); {
	case spec["paused"] == true:
		return "it is paused"
	case spec["replicas"] == none:
		return "its replicas is 0"
	case workload.Body.GetKind() == "CronJob" && workload.IsSuspended():
		return "it is suspended"
	case job["suspend"] == true:
		return "its Job is suspended"
	case job["parallelism"] == none, job["completions"] == none:
		return "its parallelism or completions is 0"
	case workload.Body.GetKind() == "DaemonSet" && !fitsSomeNode(workload):
		return "no node meets its selector and affinity"
	default:
		return ""
	}
}
