package census

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
)

// partsOf names a pod's containers and volumes.
func partsOf(pod *corev1.Pod) map[string]bool {
	parts := map[string]bool{}
	for container := range Containers(&pod.Spec) {
		parts["container "+container.Name] = true
	}
	for _, volume := range pod.Spec.Volumes {
		parts["volume "+volume.Name] = true
	}
	return parts
}

// injection is the containers and volumes that a pod has and its template lacks.
type injection struct {
	// from is the pod that has them.
	from *corev1.Pod
	// names is empty if there are none.
	names []string
}

func injectionOf(pod *corev1.Pod, templateParts map[string]bool) injection {
	found := injection{from: pod}
	for part := range partsOf(pod) {
		if !templateParts[part] {
			found.names = append(found.names, part)
		}
	}
	slices.Sort(found.names)
	return found
}

// String names the containers or, if there are none, the volumes.
func (i injection) String() string {
	containers := slices.DeleteFunc(slices.Clone(i.names), func(name string) bool { return !strings.HasPrefix(name, "container ") })
	if len(containers) == 0 {
		return strings.Join(i.names, ", ")
	}
	return strings.Join(containers, ", ")
}

// into returns a copy of a template with the injected parts, and with the volumes that those containers mount.
func (i injection) into(template *corev1.Pod) *corev1.Pod {
	pod := template.DeepCopy()
	own := partsOf(pod)
	wanted := slices.Clone(i.names)
	take := func(from []corev1.Container) (taken []corev1.Container) {
		for _, container := range from {
			if part := "container " + container.Name; slices.Contains(i.names, part) && !own[part] {
				taken = append(taken, container)
				for _, mount := range container.VolumeMounts {
					wanted = append(wanted, "volume "+mount.Name)
				}
			}
		}
		return taken
	}
	pod.Spec.InitContainers = append(pod.Spec.InitContainers, take(i.from.Spec.InitContainers)...)
	pod.Spec.Containers = append(pod.Spec.Containers, take(i.from.Spec.Containers)...)
	for _, volume := range i.from.Spec.Volumes {
		if part := "volume " + volume.Name; slices.Contains(wanted, part) && !own[part] {
			pod.Spec.Volumes = append(pod.Spec.Volumes, volume)
		}
	}
	return pod
}

// injections are distinct by what they add.
type injections []injection

func (all injections) with(one injection) injections {
	if len(one.names) == 0 || slices.ContainsFunc(all, func(other injection) bool { return slices.Equal(other.names, one.names) }) {
		return all
	}
	return append(all, one)
}

// neighbours knows what has been injected where, for the workloads that have no pod of their own to show it.
type neighbours struct {
	*Census
	byNamespace map[string]injections
	// byWebhooks is keyed by the names of the mutating webhooks that are called for a pod. spared has the keys with a pod that got nothing.
	byWebhooks map[string]injections
	spared     map[string]bool
}

func (n neighbours) note(one injection) {
	webhooks := n.webhooksFor(one.from)
	n.byNamespace[one.from.Namespace] = n.byNamespace[one.from.Namespace].with(one)
	n.byWebhooks[webhooks] = n.byWebhooks[webhooks].with(one)
	n.spared[webhooks] = n.spared[webhooks] || len(one.names) == 0
}

// likely returns what a template's pod may be given: whatever another pod of its namespace has been, and what every pod has been for which
// the same webhooks are called.
func (n neighbours) likely(template *corev1.Pod) injections {
	found := slices.Clone(n.byNamespace[template.Namespace])
	if webhooks := n.webhooksFor(template); webhooks != "" && !n.spared[webhooks] {
		for _, one := range n.byWebhooks[webhooks] {
			found = found.with(one)
		}
	}
	return found
}

func (c *Census) webhooksFor(pod *corev1.Pod) string {
	request := match.Request{Kind: schema.GroupKind{Kind: "Pod"}, Namespace: pod.Namespace, Labels: pod.Labels}
	if namespace := c.namespaces[pod.Namespace]; namespace.Body != nil && len(c.webhooks) > 0 {
		request.NamespaceLabels = labels.Merge(namespace.Body.GetLabels(), labels.Set{corev1.LabelMetadataName: pod.Namespace})
	}
	var names []string
	for _, webhook := range c.webhooks {
		if match.Calls(webhook, request) {
			names = append(names, webhook.Name)
		}
	}
	return strings.Join(names, ", ")
}
