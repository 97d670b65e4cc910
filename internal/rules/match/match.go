// Package match says whether a policy or a webhook applies to a request. A selector that cannot be parsed is taken to match.
package match

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Request is the creation of one object.
type Request struct {
	Kind                    schema.GroupKind
	Namespace               string
	Labels, NamespaceLabels labels.Set
}

// Selects reports whether a selector matches the labels. An absent selector matches all.
func Selects(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err != nil || parsed.Matches(set)
}

// Webhook has the fields that the mutating and the validating kind share.
type Webhook = admissionv1.ValidatingWebhook

// Calls reports whether the server would call a webhook.
func Calls(webhook Webhook, request Request) bool {
	return slices.ContainsFunc(webhook.Rules, request.isIn) &&
		Selects(webhook.NamespaceSelector, request.NamespaceLabels) && Selects(webhook.ObjectSelector, request.Labels)
}

// Constrains reports whether the matchConstraints of a CEL policy cover a request.
func Constrains(constraints *admissionv1.MatchResources, request Request) bool {
	if constraints == nil {
		return true
	}
	webhook := Webhook{NamespaceSelector: constraints.NamespaceSelector, ObjectSelector: constraints.ObjectSelector}
	for _, rule := range constraints.ResourceRules {
		webhook.Rules = append(webhook.Rules, rule.RuleWithOperations)
	}
	return Calls(webhook, request)
}

func (r Request) isIn(rule admissionv1.RuleWithOperations) bool {
	resource, _ := meta.UnsafeGuessKindToResource(r.Kind.WithVersion(""))
	return Lists(rule.Operations, admissionv1.Create) && Lists(rule.APIGroups, r.Kind.Group) &&
		(Lists(rule.Resources, resource.Resource) || slices.Contains(rule.Resources, "*/*") || slices.Contains(rule.Resources, resource.Resource+"/*"))
}

// Lists reports whether a list has the name or the wildcard "*".
func Lists[S ~string](list []S, name S) bool {
	return slices.Contains(list, name) || slices.Contains(list, "*")
}
