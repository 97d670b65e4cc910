package image

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// container is one container of a workload. Changing its fields changes the workload.
type container struct {
	// id is namespace/Kind/name/container.
	id     string
	fields map[string]any
	// mustExit is set where the workload gets no further until the container has ended.
	mustExit bool
}

// containersOf skips whatever is malformed, so that the API server is the one to say so.
func containersOf(object manifest.Object) []container {
	if object.Role() != manifest.Workload {
		return nil
	}
	kind := object.Body.GetKind()
	spec := mapping(object.Body.Object, append(object.TemplatePath(), "spec")...)
	isJob := kind == "Job" || kind == "CronJob"
	var containers []container
	for _, list := range []string{"initContainers", "containers"} {
		items, _ := spec[list].([]any)
		for _, item := range items {
			fields, ok := item.(map[string]any)
			if !ok {
				continue
			}
			c := container{fields: fields, mustExit: isJob}
			c.id = object.ID() + "/" + c.text("name")
			if list == "initContainers" {
				c.mustExit = c.text("restartPolicy") != string(corev1.ContainerRestartPolicyAlways)
			}
			containers = append(containers, c)
		}
	}
	return containers
}

// mapping returns the mapping at the path itself, not a copy, or nil if there is none.
func mapping(fields map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
	found, _ := value.(map[string]any)
	return found
}

func (c container) text(field string) string {
	text, _ := c.fields[field].(string)
	return text
}

// stopPulling turns the pull policy Always, whether written or by default, into IfNotPresent.
func (c container) stopPulling() (changed bool) {
	policy := corev1.PullPolicy(c.text("imagePullPolicy"))
	changed = policy == corev1.PullAlways || policy == "" && pulledByDefault(c.text("image"))
	if changed {
		c.fields["imagePullPolicy"] = string(corev1.PullIfNotPresent)
	}
	return changed
}
