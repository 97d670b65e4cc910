package census

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func parseKinds(names ...string) (kinds []schema.GroupKind) {
	for _, name := range names {
		kinds = append(kinds, schema.ParseGroupKind(name))
	}
	return kinds
}

// workloadKinds are Kubernetes' own. Each comes before its owners, so that an object which appears while they are listed has its owner.
func workloadKinds() []schema.GroupKind {
	return parseKinds("Pod", "ReplicaSet.apps", "Job.batch", "ReplicationController", "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "CronJob.batch")
}

// standingKinds are the custom kinds that have a pod template, and make pods from it again and again.
func standingKinds() []schema.GroupKind {
	return parseKinds(
		"Rollout.argoproj.io", "CronWorkflow.argoproj.io", "ScaledJob.keda.sh", "DeploymentConfig.apps.openshift.io",
		"CloneSet.apps.kruise.io", "StatefulSet.apps.kruise.io", "DaemonSet.apps.kruise.io", "AdvancedCronJob.apps.kruise.io",
	)
}

func grantKinds() []schema.GroupKind {
	const rbac = ".rbac.authorization.k8s.io"
	return parseKinds(
		"Role"+rbac, "RoleBinding"+rbac, "ClusterRole"+rbac, "ClusterRoleBinding"+rbac,
		"SecurityContextConstraints.security.openshift.io", "PodSecurityPolicy.policy",
	)
}

func namespaceKind() schema.GroupKind {
	return schema.GroupKind{Kind: "Namespace"}
}

func webhookKind() schema.GroupKind {
	return schema.ParseGroupKind("MutatingWebhookConfiguration.admissionregistration.k8s.io")
}

// resourceOf returns the name by which kubectl knows a built-in kind.
func resourceOf(kind schema.GroupKind) string {
	resource, _ := meta.UnsafeGuessKindToResource(kind.WithVersion("v1"))
	return resource.Resource
}
