package repro

import (
	"cmp"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/violation"
	"github.com/gauntlet-e2e/gauntlet/internal/workflow/triage"
)

var (
	replicaPattern   = regexp.MustCompile(`^(.+)-` + triage.Generated + `{8,10}-(?:` + triage.Generated + `{5})?$`)
	generatedPattern = regexp.MustCompile(`^(.+?)(?:-\d{8,})?-(?:` + triage.Generated + `{5})?$`)
	ordinalPattern   = regexp.MustCompile(`^(.+)-\d+$`)
	// namePattern keeps a name short enough to be a label's value once a controller has added its suffix.
	namePattern = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]{0,45}[a-z0-9])?`)
)

// ownerOf guesses from a pod's name and controller which workload it belongs to. With no clue, it returns the pod itself.
func ownerOf(message triage.Message, template corev1.PodTemplateSpec) (kind, name string) {
	kind = cmp.Or(message.Controller, "Pod")
	name = message.Pod
	replica := replicaPattern.FindStringSubmatch(name)
	ordinal := ordinalPattern.FindStringSubmatch(name)
	switch {
	case replica != nil && (kind == "Pod" || kind == "ReplicaSet"):
		kind = "Deployment"
		name = replica[1]
	case ordinal != nil && kind == "StatefulSet":
		name = ordinal[1]
	default:
		name = generatedPattern.ReplaceAllString(name, "$1")
	}
	// SCCs and PodSecurityPolicies also depend on who creates the pod. In a report that is a controller, so let one create it here.
	if source := message.Violations[0].Source; kind == "Pod" && (source == violation.SCC || source == violation.PSP) {
		kind = "Deployment"
	}
	return kind, cmp.Or(namePattern.FindString(name), namePattern.FindString(template.Spec.Containers[0].Name))
}

// object returns the workload as a manifest has it.
func (w Workload) object() runtime.Object {
	meta := metav1.ObjectMeta{Name: w.Name}
	template := *w.Template.DeepCopy()
	labels := map[string]string{"app": w.Name}
	selector := &metav1.LabelSelector{MatchLabels: labels}
	kind := metav1.TypeMeta{APIVersion: "apps/v1", Kind: w.Kind}
	template.Labels = labels
	switch w.Kind {
	case "Deployment":
		return &appsv1.Deployment{TypeMeta: kind, ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}}
	case "ReplicaSet":
		return &appsv1.ReplicaSet{TypeMeta: kind, ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Selector: selector, Template: template}}
	case "DaemonSet":
		return &appsv1.DaemonSet{TypeMeta: kind, ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
	case "StatefulSet":
		return &appsv1.StatefulSet{TypeMeta: kind, ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{ServiceName: w.Name, Selector: selector, Template: template}}
	case "Job":
		kind.APIVersion = "batch/v1"
		template.Labels = nil
		template.Spec.RestartPolicy = corev1.RestartPolicyNever
		for i := range template.Spec.Containers {
			if template.Spec.Containers[i].Command == nil {
				template.Spec.Containers[i].Command = []string{"true"}
			}
		}
		return &batchv1.Job{TypeMeta: kind, ObjectMeta: meta, Spec: batchv1.JobSpec{Template: template}}
	case "ReplicationController":
		kind.APIVersion = "v1"
		return &corev1.ReplicationController{TypeMeta: kind, ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Template: &template}}
	default:
		kind.APIVersion = "v1"
		meta.Annotations = template.Annotations
		return &corev1.Pod{TypeMeta: kind, ObjectMeta: meta, Spec: template.Spec}
	}
}
