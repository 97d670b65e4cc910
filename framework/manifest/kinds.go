package manifest

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Role is what an object's kind means for deploying it.
type Role int

// The roles.
const (
	// Custom is a kind that is not built into Kubernetes, or not known here.
	Custom Role = iota
	// Namespace is a Namespace.
	Namespace
	// Definition is a CustomResourceDefinition.
	Definition
	// Workload is a Pod, or something that makes pods.
	Workload
	// Namespaced affects its own namespace only.
	Namespaced
	// ClusterGrant is a ClusterRole or its binding.
	ClusterGrant
	// ClusterSetting can change what any namespace's pods get.
	ClusterSetting
	// Callout makes the API server call a pod.
	Callout
	// Policy puts an admission policy in force.
	Policy
)

// Role classifies the object.
func (o Object) Role() Role {
	switch o.GroupKind().String() {
	case "Namespace":
		return Namespace
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return Definition
	case "Pod", "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps",
		"Job.batch", "CronJob.batch":
		return Workload
	case "ConfigMap", "Secret", "ServiceAccount", "Service", "Endpoints", "LimitRange", "ResourceQuota", "PodTemplate",
		"PersistentVolumeClaim", "Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io",
		"NetworkPolicy.networking.k8s.io", "Ingress.networking.k8s.io", "Ingress.extensions", "PodDisruptionBudget.policy",
		"HorizontalPodAutoscaler.autoscaling", "EndpointSlice.discovery.k8s.io", "Lease.coordination.k8s.io":
		return Namespaced
	case "ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io":
		return ClusterGrant
	case "Node", "PersistentVolume", "PodSecurityPolicy.policy", "PriorityClass.scheduling.k8s.io",
		"RuntimeClass.node.k8s.io", "IngressClass.networking.k8s.io", "StorageClass.storage.k8s.io",
		"CSIDriver.storage.k8s.io", "FlowSchema.flowcontrol.apiserver.k8s.io",
		"PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io", "SecurityContextConstraints.security.openshift.io",
		"ValidatingAdmissionPolicy.admissionregistration.k8s.io", "MutatingAdmissionPolicy.admissionregistration.k8s.io":
		return ClusterSetting
	case "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
		"MutatingWebhookConfiguration.admissionregistration.k8s.io", "APIService.apiregistration.k8s.io":
		return Callout
	case "ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io",
		"MutatingAdmissionPolicyBinding.admissionregistration.k8s.io":
		return Policy
	default:
		return Custom
	}
}

// Defines reports whether this object is the CustomResourceDefinition of the other.
func (o Object) Defines(other Object) bool {
	return o.Role() == Definition && o.Text("spec", "group") == other.GroupKind().Group &&
		o.Text("spec", "names", "kind") == other.GroupKind().Kind
}

// Text returns a string field, or "" if there is none.
func (o Object) Text(path ...string) string {
	text, _, _ := unstructured.NestedString(o.Body.Object, path...)
	return text
}

// clusterScoped takes a custom kind to be namespaced unless its definition is at hand and says otherwise.
// If that is wrong, the server ignores the namespace.
func (o Object) clusterScoped(all []Object) bool {
	switch o.Role() {
	case Workload, Namespaced:
		return false
	case Custom:
		return slices.ContainsFunc(all, func(crd Object) bool { return crd.Defines(o) && crd.Text("spec", "scope") == "Cluster" })
	default:
		return true
	}
}

// Claims reports whether this is a StatefulSet that would create, or use, the PersistentVolumeClaim of that name.
func (o Object) Claims(name string) bool {
	templates, _, _ := unstructured.NestedSlice(o.Body.Object, "spec", "volumeClaimTemplates")
	return o.Body.GetKind() == "StatefulSet" && slices.ContainsFunc(templates, func(template any) bool {
		fields, _ := template.(map[string]any)
		volume, _, _ := unstructured.NestedString(fields, "metadata", "name")
		ordinal, isOfSet := strings.CutPrefix(name, volume+"-"+o.Body.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return isOfSet && err == nil
	})
}
