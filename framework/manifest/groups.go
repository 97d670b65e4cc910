package manifest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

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

// checkGroup keeps a built-in kind in a mistyped group from being taken for a custom resource. Other projects have kinds of the
// same names, such as Knative's Service, in groups of their own.
func checkGroup(kind schema.GroupVersionKind) error {
	const maxEdits = 2
	apiVersion := apiVersionOf(kind.Kind)
	group := schema.FromAPIVersionAndKind(apiVersion, kind.Kind).Group
	// Kubernetes once served the workloads in extensions, and the server says that it no longer does.
	if apiVersion == "" || kind.Group == group || kind.Group == "extensions" {
		return nil
	}
	isOfKubernetes := !strings.Contains(kind.Group, ".") || strings.HasSuffix(kind.Group, ".k8s.io") || strings.HasSuffix(kind.Group, ".kubernetes.io")
	if isOfKubernetes || levenshtein.ComputeDistance(kind.Group, group) <= maxEdits {
		return fmt.Errorf("there is no %s in %s; did you mean apiVersion: %s?", kind.Kind, kind.GroupVersion(), apiVersion)
	}
	return nil
}
