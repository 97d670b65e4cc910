package manifest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"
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
	// Callout is a webhook configuration or an APIService, which makes the API server call a pod.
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

// Defines reports whether this object is the CustomResourceDefinition of the other's kind.
func (o Object) Defines(other Object) bool {
	return o.Role() == Definition && o.Text("spec", "group") == other.GroupKind().Group &&
		o.Text("spec", "names", "kind") == other.GroupKind().Kind
}

// clusterScoped treats a custom kind as namespaced unless its definition is among the objects and says otherwise. A wrong guess is
// harmless, because the API server ignores the namespace of a cluster-scoped object.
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

// apiVersionOf returns the apiVersion of a built-in kind that makes pods or has a say in their admission, or "".
func apiVersionOf(kind string) string {
	switch kind {
	case "Pod", "PodTemplate", "ReplicationController", "Namespace", "ServiceAccount", "Service", "ConfigMap", "Secret", "LimitRange", "ResourceQuota":
		return "v1"
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet":
		return "apps/v1"
	case "Job", "CronJob":
		return "batch/v1"
	case "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding":
		return "rbac.authorization.k8s.io/v1"
	case "CustomResourceDefinition":
		return "apiextensions.k8s.io/v1"
	case "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration":
		return "admissionregistration.k8s.io/v1"
	default:
		return ""
	}
}

// checkGroup refuses a built-in kind in a mistyped group, which would otherwise pass for a custom resource. It allows other projects'
// kinds of the same name, such as Knative's Service.
func checkGroup(kind schema.GroupVersionKind) error {
	const maxEdits = 2
	apiVersion := apiVersionOf(kind.Kind)
	group := schema.FromAPIVersionAndKind(apiVersion, kind.Kind).Group
	// Kubernetes once served workloads in the group extensions. The API server gives its own error for those.
	if apiVersion == "" || kind.Group == group || kind.Group == "extensions" {
		return nil
	}
	isBuiltInGroup := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") || strings.HasSuffix(kind.Group, ".kubernetes.io")
	if isBuiltInGroup || levenshtein.ComputeDistance(kind.Group, group) <= maxEdits {
		return fmt.Errorf("there is no %s in %s; did you mean apiVersion: %s?", kind.Kind, kind.GroupVersion(), apiVersion)
	}
	return nil
}
