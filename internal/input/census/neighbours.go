package census

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
)

// neighbours knows what has been injected where, for the workloads whose own pods cannot show it.
type neighbours struct {
	*Census
	byNamespace map[string]injections
	// byWebhooks is keyed by the result of optInWebhooks. It has an entry for every key that some pod has.
	byWebhooks map[string]injections
	// since is when each namespace's first injected pod was made.
	since map[string]time.Time
}

func newNeighbours(census *Census) neighbours {
	return neighbours{Census: census, byNamespace: map[string]injections{}, byWebhooks: map[string]injections{}, since: map[string]time.Time{}}
}

func (n neighbours) note(one injection) {
	namespace := one.from.Namespace
	webhooks := n.optInWebhooks(one.from)
	n.byNamespace[namespace] = n.byNamespace[namespace].with(one)
	n.byWebhooks[webhooks] = n.byWebhooks[webhooks].with(one)
	if first, isKnown := n.since[namespace]; len(one.names) > 0 && (!isKnown || one.created.Before(first)) {
		n.since[namespace] = one.created
	}
}

// forUnseen returns what a workload with no pod may be given: whatever a pod has been in its namespace, or by the same webhooks.
// unknown names the webhooks that would be called, if no pod shows what they do.
func (n neighbours) forUnseen(template *corev1.Pod) (found injections, unknown string) {
	found = slices.Clone(n.byNamespace[template.Namespace])
	webhooks := n.optInWebhooks(template)
	if webhooks == "" {
		return found, ""
	}
	byWebhooks, isShown := n.byWebhooks[webhooks]
	if !isShown {
		return found, webhooks
	}
	for _, one := range byWebhooks {
		found = found.with(one)
	}
	return found, ""
}

// forOlder returns what the same webhooks have given to others, for a pod that got nothing and may be from before they were called for it.
func (n neighbours) forOlder(own injection) injections {
	first, isInjecting := n.since[own.from.Namespace]
	webhooks := n.optInWebhooks(own.from)
	if len(own.names) > 0 || webhooks == "" || isInjecting && !own.created.Before(first) {
		return nil
	}
	return n.byWebhooks[webhooks]
}

// optInWebhooks names the mutating webhooks that are called for a pod because of a label that it or its namespace has.
// One that is called for nearly every pod decides by something else, which only the pods can show.
func (c *Census) optInWebhooks(pod *corev1.Pod) string {
	if len(c.webhooks) == 0 {
		return ""
	}
	request := match.Request{Kind: schema.GroupKind{Kind: "Pod"}, Namespace: pod.Namespace, Labels: pod.Labels}
	request.NamespaceLabels = labels.Set{corev1.LabelMetadataName: pod.Namespace}
	if namespace := c.namespaces[pod.Namespace]; namespace.Body != nil {
		request.NamespaceLabels = labels.Merge(namespace.Body.GetLabels(), request.NamespaceLabels)
	}
	var names []string
	for _, webhook := range c.webhooks {
		if (needsLabel(webhook.NamespaceSelector) || needsLabel(webhook.ObjectSelector)) && match.Calls(webhook, request) {
			names = append(names, webhook.Name)
		}
	}
	return strings.Join(sorted.Set(names), ", ")
}

func needsLabel(selector *metav1.LabelSelector) bool {
	return !match.Selects(selector, labels.Set{})
}
