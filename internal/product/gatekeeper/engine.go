// Package gatekeeper deploys Gatekeeper, recognises its objects, and checks that it enforces them.
package gatekeeper

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/kube"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/match"
)

const (
	constraintsGroup = "constraints.gatekeeper.sh"
	mutationsGroup   = "mutations.gatekeeper.sh"
	templatesGroup   = "templates.gatekeeper.sh"
)

// Engine is Gatekeeper.
type Engine struct{}

// Name returns the name to use in messages.
func (Engine) Name() string { return "Gatekeeper" }

// Reads is true of all of Gatekeeper's objects, including templates and settings.
func (Engine) Reads(object manifest.Object) bool {
	return strings.HasSuffix(object.GroupKind().Group, ".gatekeeper.sh")
}

// IsPolicy is true of constraints and mutators.
func (Engine) IsPolicy(object manifest.Object) bool {
	return slices.Contains([]string{constraintsGroup, mutationsGroup}, object.GroupKind().Group)
}

// IsTemplate is true of a ConstraintTemplate.
func (Engine) IsTemplate(object manifest.Object) bool {
	return object.GroupKind().Group == templatesGroup
}

// Serves recognises the webhook names in Gatekeeper's manifest and chart.
func (Engine) Serves(webhook string) bool {
	return slices.Contains([]string{"validation.gatekeeper.sh", "mutation.gatekeeper.sh", "check-ignore-label.gatekeeper.sh"}, webhook)
}

// DefinesKindOf is true of a constraint, whose kind comes from its template.
func (Engine) DefinesKindOf(policy manifest.Object) bool {
	return policy.GroupKind().Group == constraintsGroup
}

type kinds struct {
	APIGroups []string `json:"apiGroups"`
	Kinds     []string `json:"kinds"`
}

type podStatus struct {
	ID                 string `json:"id"`
	Enforced           bool   `json:"enforced"`
	ObservedGeneration int64  `json:"observedGeneration"`
	Errors             []struct {
		Message  string `json:"message"`
		Location string `json:"location"`
	} `json:"errors"`
}

// policy has the fields that constraints and mutators share.
type policy struct {
	Spec struct {
		Match struct {
			Kinds              []kinds               `json:"kinds"`
			Namespaces         []string              `json:"namespaces"`
			ExcludedNamespaces []string              `json:"excludedNamespaces"`
			LabelSelector      *metav1.LabelSelector `json:"labelSelector"`
			NamespaceSelector  *metav1.LabelSelector `json:"namespaceSelector"`
		} `json:"match"`
	} `json:"spec"`
	Status struct {
		ByPod []podStatus `json:"byPod"`
	} `json:"status"`
}

// Applies evaluates the policy's match, in which an empty list matches everything.
func (Engine) Applies(object manifest.Object, request match.Request) bool {
	read, err := manifest.Decode[policy](object)
	wanted := read.Spec.Match
	isNamespace := func(pattern string) bool {
		matches, _ := path.Match(pattern, request.Namespace) // a malformed pattern names no namespace
		return matches
	}
	isKind := func(entry kinds) bool {
		return (len(entry.APIGroups) == 0 || match.Lists(entry.APIGroups, request.Kind.Group)) && (len(entry.Kinds) == 0 || match.Lists(entry.Kinds, request.Kind.Kind))
	}
	return err != nil || (len(wanted.Kinds) == 0 || slices.ContainsFunc(wanted.Kinds, isKind)) &&
		(len(wanted.Namespaces) == 0 || slices.ContainsFunc(wanted.Namespaces, isNamespace)) && !slices.ContainsFunc(wanted.ExcludedNamespaces, isNamespace) &&
		match.Selects(wanted.LabelSelector, request.Labels) && match.Selects(wanted.NamespaceSelector, request.NamespaceLabels)
}

// brokenTemplate has a name that does not match its kind. The webhook refuses that, whereas it leaves bad Rego to the controller.
const brokenTemplate = `{"apiVersion": "templates.gatekeeper.sh/v1beta1", "kind": "ConstraintTemplate", "metadata": {"name": "gauntletprobe"},
"spec": {"crd": {"spec": {"names": {"kind": "NotItsName"}}}, "targets": [{"target": "admission.k8s.gatekeeper.sh", "rego": "package probe"}]}}`

// Answers sends a template that Gatekeeper must refuse. Only a refusal is proof, since the API server ignores this webhook's failures.
func (Engine) Answers(ctx context.Context, client *kube.Client) error {
	return client.MustBeDenied(ctx, "/apis/templates.gatekeeper.sh/v1beta1/constrainttemplates", brokenTemplate, "validation.gatekeeper.sh")
}

// Enforces checks what each pod has written in the policy's status.
func (Engine) Enforces(object manifest.Object, pods []string) error {
	read, err := manifest.Decode[policy](object)
	loaded := slices.DeleteFunc(read.Status.ByPod, func(status podStatus) bool {
		return !status.Enforced || status.ObservedGeneration < object.Body.GetGeneration()
	})
	if err != nil || len(loaded) == 0 {
		return errors.Join(errors.New("no pod has loaded it"), err)
	}
	for _, pod := range pods {
		if !slices.ContainsFunc(loaded, func(status podStatus) bool { return status.ID == pod }) {
			return fmt.Errorf("the pod %s has not loaded it", pod)
		}
	}
	return nil
}
