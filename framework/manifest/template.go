package manifest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// TemplatePath returns where a workload has the metadata and spec of its pods. It is empty for a Pod.
func (o Object) TemplatePath() []string {
	switch o.Body.GetKind() {
	case "Pod":
		return nil
	case "CronJob":
		return []string{"spec", "jobTemplate", "spec", "template"}
	default:
		return []string{"spec", "template"}
	}
}

// IsSuspended reports whether a Job or a CronJob is.
func (o Object) IsSuspended() bool {
	suspended, _, _ := unstructured.NestedBool(o.Body.Object, "spec", "suspend")
	return suspended
}

// Template returns a workload's pod, with the fields that this program knows.
func (o Object) Template() (template corev1.PodTemplateSpec, _ error) {
	fields, _, err := unstructured.NestedMap(o.Body.Object, o.TemplatePath()...)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template)
	}
	if err != nil {
		return template, fmt.Errorf("%s: reading the pod of %s: %w", o.Origin, o.ID(), err)
	}
	return template, nil
}
