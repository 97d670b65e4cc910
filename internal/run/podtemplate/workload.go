package podtemplate

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Of returns what an object of any kind says about pods.
func Of(object manifest.Object) Found {
	if object.Role() != manifest.Workload {
		return Find(object)
	}
	template, err := object.Template()
	if err != nil {
		return Found{Unread: []string{err.Error()}}
	}
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels, Annotations: template.Annotations}, Spec: template.Spec}
	if object.Body.GetKind() == "Pod" {
		pod.Name = template.Name
		pod.GenerateName = template.GenerateName
		pod.Namespace = object.Namespace()
		pod.OwnerReferences = template.OwnerReferences
		return Found{Pods: []*corev1.Pod{pod}}
	}
	return Found{Pods: []*corev1.Pod{asCreated(object, ownedBy(object, pod))}}
}

// ownedBy gives a pod the name, the namespace and the owner that it would have. The name is the same every time, as messages quote it.
func ownedBy(object manifest.Object, pod *corev1.Pod) *corev1.Pod {
	const longestName = 50
	name := cmp.Or(object.Body.GetName(), object.Body.GetGenerateName())
	pod.Name = strings.TrimRight(name[:min(len(name), longestName)], "-.") + "-template"
	if len(validation.IsDNS1123Subdomain(pod.Name)) > 0 {
		pod.Name = "template"
	}
	pod.Namespace = cmp.Or(object.Namespace(), metav1.NamespaceDefault)
	owner := metav1.OwnerReference{
		APIVersion: object.Body.GetAPIVersion(), Kind: object.Body.GetKind(), Name: name,
		UID: cmp.Or(object.Body.GetUID(), "00000000-0000-0000-0000-000000000000"), Controller: new(true),
	}
	switch object.GroupKind().String() {
	case "Deployment.apps":
		owner.Kind = "ReplicaSet"
	case "CronJob.batch":
		owner.Kind = "Job"
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	return pod
}

// IntermediateOwner returns the Job or ReplicaSet through which an object's controller makes its pods, if there is one.
func IntermediateOwner(object manifest.Object) (manifest.Object, bool) {
	at := func(path ...string) fields {
		found, _, _ := unstructured.NestedMap(object.Body.Object, path...)
		return found
	}
	intermediate := &unstructured.Unstructured{}
	switch object.GroupKind().String() {
	case "Deployment.apps", "Rollout.argoproj.io":
		intermediate = replicaSetOf(object)
	case "CronJob.batch":
		intermediate.Object = fields{"apiVersion": "batch/v1", "kind": "Job", "metadata": overlay(fields{}, at("spec", "jobTemplate", "metadata")), "spec": at("spec", "jobTemplate", "spec")}
	case "ScaledJob.keda.sh":
		intermediate.Object = fields{"apiVersion": "batch/v1", "kind": "Job", "spec": at("spec", "jobTargetRef")}
		if policy, _, _ := unstructured.NestedString(intermediate.Object, "spec", "template", "spec", "restartPolicy"); policy == "" && len(at("spec", "jobTargetRef", "template", "spec")) > 0 {
			_ = unstructured.SetNestedField(intermediate.Object, "Never", "spec", "template", "spec", "restartPolicy") // the way there has just been read
		}
	default:
		return object, false
	}
	pod := ownedBy(object, &corev1.Pod{})
	owner := pod.OwnerReferences[0]
	owner.Kind = object.Body.GetKind()
	intermediate.SetName(pod.Name)
	intermediate.SetNamespace(pod.Namespace)
	intermediate.SetOwnerReferences([]metav1.OwnerReference{owner})
	return manifest.Object{Body: intermediate}, true
}
