package account

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// nature is what is known of a kind that is no workload of Kubernetes itself.
type nature int

const (
	// unknown kinds may make pods that nothing in them describes.
	unknown nature = iota
	// inert kinds make and refuse no pod, unless an object has a template after all.
	inert
	// templated kinds make just the pods that their templates describe.
	templated
)

func natureOf(kind schema.GroupKind) nature {
	inertKinds := inertKindsOf(kind.Group)
	switch {
	case slices.Contains(templatedKindsOf(kind.Group), kind.Kind):
		return templated
	case slices.Contains(inertKinds, kind.Kind), slices.Contains(inertKinds, "*"):
		return inert
	default:
		return unknown
	}
}

func templatedKindsOf(group string) []string {
	return map[string][]string{
		"":                    {"PodTemplate"},
		"argoproj.io":         {"Rollout", "Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate", "CronWorkflow"},
		"tekton.dev":          {"Task", "ClusterTask", "TaskRun", "Pipeline", "PipelineRun"},
		"serving.knative.dev": {"Service", "Configuration", "Revision"},
		"keda.sh":             {"ScaledJob"},
		"apps.openshift.io":   {"DeploymentConfig"},
		"apps.kruise.io":      {"CloneSet", "StatefulSet", "DaemonSet", "BroadcastJob", "AdvancedCronJob"},
		"jobset.x-k8s.io":     {"JobSet"},
	}[group]
}

// inertKindsOf returns a group's inert kinds, or "*" if all are inert.
func inertKindsOf(group string) []string {
	switch group {
	case "certificates.k8s.io", "coordination.k8s.io", "events.k8s.io", "networking.k8s.io", "resource.k8s.io", "storage.k8s.io",
		"snapshot.storage.k8s.io", "policy.networking.k8s.io", "gateway.networking.k8s.io", "gateway.networking.x-k8s.io",
		"autoscaling.k8s.io", "secrets-store.csi.x-k8s.io", "multicluster.x-k8s.io",
		"cert-manager.io", "trust.cert-manager.io", "external-secrets.io", "externaldns.k8s.io",
		"networking.istio.io", "security.istio.io", "telemetry.istio.io", "policy.linkerd.io",
		"traefik.io", "traefik.containo.us", "configuration.konghq.com", "metallb.io", "k8s.cni.cncf.io",
		"route.openshift.io", "image.openshift.io", "console.openshift.io", "authorization.openshift.io",
		"backstage.io", "networking.gke.io", "elbv2.k8s.aws":
		return []string{"*"}
	}
	calico := []string{"NetworkPolicy", "GlobalNetworkPolicy", "NetworkSet", "GlobalNetworkSet"}
	return map[string][]string{
		"":                             {"Event"},
		"monitoring.coreos.com":        {"ServiceMonitor", "PodMonitor", "PrometheusRule", "Probe", "ScrapeConfig", "AlertmanagerConfig"},
		"monitoring.googleapis.com":    {"PodMonitoring", "ClusterPodMonitoring", "Rules", "ClusterRules"},
		"operator.victoriametrics.com": {"VMServiceScrape", "VMPodScrape", "VMNodeScrape", "VMRule", "VMProbe"},
		"grafana.integreatly.org":      {"GrafanaDashboard", "GrafanaDatasource", "GrafanaFolder"},
		"keda.sh":                      {"ScaledObject", "TriggerAuthentication", "ClusterTriggerAuthentication"},
		"argoproj.io":                  {"AppProject", "AnalysisTemplate", "ClusterAnalysisTemplate"},
		"cilium.io":                    {"CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"},
		"projectcalico.org":            calico,
		"crd.projectcalico.org":        calico,
		"projectcontour.io":            {"HTTPProxy", "TLSCertificateDelegation"},
		"linkerd.io":                   {"ServiceProfile"},
		"bitnami.com":                  {"SealedSecret"},
		"cloud.google.com":             {"BackendConfig"},
		"resources.cattle.io":          {"ResourceSet"},
	}[group]
}
