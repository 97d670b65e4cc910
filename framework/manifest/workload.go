package manifest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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

// IsSuspended reports whether the object is a suspended Job or CronJob.
func (o Object) IsSuspended() bool {
	suspended, _, _ := unstructured.NestedBool(o.Body.Object, "spec", "suspend")
	return suspended
}

// Template returns a workload's pod template, without the fields that gauntlet's Kubernetes libraries do not know.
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

// Claims reports whether this is a StatefulSet that would create, or use, the PersistentVolumeClaim of that name.
func (o Object) Claims(name string) bool {
	templates, _, _ := unstructured.NestedSlice(o.Body.Object, "spec", "volumeClaimTemplates")
	return o.Body.GetKind() == "StatefulSet" && slices.ContainsFunc(templates, func(template any) bool {
		fields, _ := template.(map[string]any)
		volume, _, _ := unstructured.NestedString(fields, "metadata", "name")
		ordinal, hasPrefix := strings.CutPrefix(name, volume+"-"+o.Body.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return hasPrefix && err == nil
	})
}
