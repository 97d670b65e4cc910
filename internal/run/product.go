package run

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
	"github.com/gauntlet-e2e/gauntlet/internal/run/privilege"
)

// describeProduct adds to the case's product what its workloads ask for: those that it has deployed or patched, the hooks that it has
// judged, and the pods that an operator has added.
func (c *Case) describeProduct(pods []*corev1.Pod) *result.Product {
	objects := slices.Clone(c.coverage.Objects)
	own := map[string]bool{}
	for _, applied := range c.deployment.Applied() {
		own[applied.Object.ID()] = true
		if applied.IsPatched() {
			objects = append(objects, applied.Object)
		}
	}
	var workloads []privilege.Workload
	for _, object := range objects {
		for _, pod := range account.PodsOf(object) {
			workloads = append(workloads, privilege.Workload{ID: object.ID(), Namespace: object.Namespace(), Annotations: pod.Annotations, Spec: pod.Spec})
		}
	}
	for _, pod := range pods {
		if id, _ := c.guard.Watcher.WorkloadOf(pod); !own[id] {
			workloads = append(workloads, privilege.Workload{ID: id, Namespace: pod.Namespace, Annotations: pod.Annotations, Spec: pod.Spec})
		}
	}
	return privilege.Describe(*c.spec.Product, workloads, objects)
}
