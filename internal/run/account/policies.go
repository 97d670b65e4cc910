package account

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
)

// IsPolicy reports whether an object can refuse or change another's pods: a policy of the server's or an engine's, or a webhook.
func IsPolicy(object manifest.Object) bool {
	engine := product.EngineOf(object)
	return isOfAdmission(object) || engine != nil && engine.IsPolicy(object)
}

func isOfAdmission(object manifest.Object) bool {
	return object.GroupKind().Group == admissionv1.GroupName
}

// Workload is an object that makes pods, and the requests that lead to them.
type Workload struct {
	manifest.Object
	requests []match.Request
}

// Workloads returns those of the objects that have pods.
func (c *Coverage) Workloads(objects []manifest.Object) (workloads []Workload) {
	for _, object := range objects {
		pods := PodsOf(object)
		if len(pods) == 0 {
			continue
		}
		request := func(kind schema.GroupKind, own labels.Set) match.Request {
			namespace := pods[0].Namespace
			return match.Request{
				Kind: kind, Labels: own, Namespace: namespace,
				NamespaceLabels: labels.Merge(c.NamespaceLabels[namespace], labels.Set{corev1.LabelMetadataName: namespace}),
			}
		}
		workload := Workload{Object: object, requests: []match.Request{request(object.GroupKind(), object.Body.GetLabels())}}
		for _, pod := range pods {
			workload.requests = append(workload.requests, request(schema.GroupKind{Kind: "Pod"}, pod.Labels))
			for _, owner := range pod.OwnerReferences {
				if owner.Kind != object.Body.GetKind() {
					workload.requests = append(workload.requests, request(schema.GroupKind{Group: object.GroupKind().Group, Kind: owner.Kind}, pod.Labels))
				}
			}
		}
		workloads = append(workloads, workload)
	}
	return workloads
}

// Webhooks returns a configuration's webhooks, except those of a policy engine.
func Webhooks(configuration manifest.Object) []match.Webhook {
	// The server refuses one that is malformed, and what was read of it is enough here.
	read, _ := manifest.Decode[admissionv1.ValidatingWebhookConfiguration](configuration)
	return slices.DeleteFunc(read.Webhooks, func(webhook match.Webhook) bool {
		return slices.ContainsFunc(product.Engines(), func(engine product.Engine) bool { return engine.Serves(webhook.Name) })
	})
}

// Applies reports whether a policy, or one of a configuration's webhooks, matches a workload or its pods.
func (c *Coverage) Applies(policy manifest.Object, workload Workload) bool {
	if policy.Role() == manifest.Callout {
		return slices.ContainsFunc(Webhooks(policy), func(webhook match.Webhook) bool { return c.IsCalled(webhook, workload) })
	}
	if engine := product.EngineOf(policy); engine != nil {
		return slices.ContainsFunc(workload.requests, func(request match.Request) bool { return engine.Applies(policy, request) })
	}
	// A binding has no constraints, and neither has a policy that cannot be read.
	read, _ := manifest.Decode[admissionv1.ValidatingAdmissionPolicy](policy)
	return slices.ContainsFunc(workload.requests, func(request match.Request) bool { return match.Constrains(read.Spec.MatchConstraints, request) })
}

// IsCalled reports whether the server calls a webhook for a workload. It is false for the webhook's own pods, which must exist before it.
func (c *Coverage) IsCalled(webhook match.Webhook, workload Workload) bool {
	return slices.ContainsFunc(workload.requests, func(request match.Request) bool { return match.Calls(webhook, request) }) && !c.servesWebhook(workload, webhook)
}

// servesWebhook reports whether the webhook's Service selects the workload's pods.
func (c *Coverage) servesWebhook(workload Workload, webhook match.Webhook) bool {
	ref := webhook.ClientConfig.Service
	return ref != nil && slices.ContainsFunc(c.Objects, func(object manifest.Object) bool {
		if object.Body.GetName() != ref.Name || object.Namespace() != ref.Namespace || object.GroupKind().String() != "Service" {
			return false
		}
		service, err := manifest.Decode[corev1.Service](object)
		return err == nil && len(service.Spec.Selector) > 0 && slices.ContainsFunc(workload.requests, func(request match.Request) bool {
			return request.Kind.Kind == "Pod" && request.Namespace == ref.Namespace && labels.SelectorFromSet(service.Spec.Selector).Matches(request.Labels)
		})
	})
}

func (c *Coverage) policyGaps(policy manifest.Object, isUndeployed bool, workloads func() []Workload) []string {
	why := c.whyUnenforced(policy)
	if isUndeployed {
		why = cmp.Or(c.Unproved[policy.ID()], whyUndeployed(policy))
	}
	if why == "" {
		return nil
	}
	index := slices.IndexFunc(workloads(), func(workload Workload) bool { return c.Applies(policy, workload) })
	if index < 0 {
		return nil
	}
	return []string{fmt.Sprintf("it applies to %s, and was not enforced: %s", workloads()[index].ID(), why)}
}

// whyUnenforced is empty for a policy that was in force.
func (c *Coverage) whyUnenforced(policy manifest.Object) string {
	if reason := c.Unproved[policy.ID()]; reason != "" || c.Enforced[policy.ID()] {
		return reason
	}
	switch engine := product.EngineOf(policy); {
	case engine != nil:
		return cmp.Or(product.WhyUnenforceable(policy, c.Objects), "nothing shows that "+engine.Name()+" has loaded it")
	case policy.Role() == manifest.Callout:
		return "no pod runs here to answer it"
	case !vap.IsPolicyOrBinding(policy):
		return "gauntlet cannot put its kind in force"
	case policy.Role() == manifest.Policy:
		return "there is no policy of the name in its policyName"
	default:
		return "no binding has its name as policyName"
	}
}

func whyUndeployed(policy manifest.Object) string {
	switch engine := product.EngineOf(policy); {
	case engine != nil:
		return engine.Name() + " does not run it here"
	case policy.Role() == manifest.Callout:
		return "no pod of this case answers it"
	case vap.IsPolicyOrBinding(policy):
		return "the run has another policy of the same name, and a cluster holds only one"
	default:
		return "gauntlet cannot put its kind in force"
	}
}
