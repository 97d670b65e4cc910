package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
)

// applyPolicies puts ValidatingAdmissionPolicies and their parameters in force, and returns the other objects.
func (d *Deployment) applyPolicies(ctx context.Context, objects []manifest.Object) ([]manifest.Object, error) {
	policies := slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return !vap.IsPolicyOrBinding(object) })
	if len(policies) == 0 {
		return objects, nil
	}
	var parameters, rest []manifest.Object
	for _, object := range objects {
		if vap.IsParameter(object, policies) {
			parameters = append(parameters, object)
		} else if !vap.IsPolicyOrBinding(object) {
			rest = append(rest, object)
		}
	}
	for i := range policies {
		policies[i] = vap.Audible(policies[i])
	}
	for _, stage := range [][]manifest.Object{parameters, policies} {
		if err := d.applyAll(ctx, stage, d.applyPrerequisite); err != nil {
			return nil, err
		}
	}
	for _, policy := range policies {
		// The server would go on using the parameters that it had seen by then.
		if policy.Text("spec", "paramKind", "kind") != "" {
			d.irreversible = "a policy had parameters, and a server that has stopped watching their kind does not start again"
		}
		for _, reason := range d.uncheckedByPolicy(policy) {
			d.notChecked = append(d.notChecked, result.NotChecked{Object: policy.ID(), Reason: reason})
		}
	}
	return rest, d.awaitStoredPolicies(ctx)
}

// uncheckedByPolicy returns the reasons why an accepted policy does not see some of the resources that it names.
func (d *Deployment) uncheckedByPolicy(object manifest.Object) (reasons []string) {
	policy, err := manifest.Decode[admissionv1.ValidatingAdmissionPolicy](object)
	if err != nil || policy.Spec.MatchConstraints == nil {
		return nil
	}
	for _, rule := range policy.Spec.MatchConstraints.ResourceRules {
		for _, resource := range rule.Resources {
			switch name, _, _ := strings.Cut(resource, "/"); {
			case !d.IsProfile && slices.Contains([]string{"*", "namespaces", "customresourcedefinitions"}, name):
				reasons = append(reasons, "the namespaces and CRDs of its step went in before it; put it in cluster.policies to judge them")
			case name != "*" && !d.serves(rule.APIGroups, name):
				reasons = append(reasons, fmt.Sprintf("the server has no resource %q in the groups %q", name, rule.APIGroups))
			}
		}
	}
	return slices.Compact(reasons)
}

func (d *Deployment) serves(groups []string, resource string) bool {
	return slices.ContainsFunc(groups, func(group string) bool {
		wanted := schema.GroupResource{Group: group, Resource: resource}
		// The mapper also finds a singular, which a rule does not. Its error means that it found nothing.
		found, _ := d.objects.RESTMapper().ResourcesFor(wanted.WithVersion(""))
		return group == "*" || slices.ContainsFunc(found, func(one schema.GroupVersionResource) bool { return one.GroupResource() == wanted })
	})
}

// unpairedPolicies returns the policies that the case has not bound, and its bindings of no policy.
func (d *Deployment) unpairedPolicies() (unpaired []result.NotChecked) {
	var policies []manifest.Object
	for _, applied := range d.applied {
		if applied.Stored.Body != nil && vap.IsPolicyOrBinding(applied.Stored) {
			policies = append(policies, applied.Stored)
		}
	}
	for _, policy := range policies {
		if !vap.IsPaired(policy, policies) {
			unpaired = append(unpaired, result.NotChecked{Object: policy.ID(), Reason: "no policyName among the case's objects pairs it, so it may have no effect"})
		}
	}
	return unpaired
}

// awaitStoredPolicies waits for the server to load policy changes, if the case has ever stored a policy.
func (d *Deployment) awaitStoredPolicies(ctx context.Context) error {
	if slices.ContainsFunc(d.applied, func(applied Applied) bool { return applied.Stored.Body != nil && vap.IsPolicyOrBinding(applied.Stored) }) {
		return d.AwaitPolicies(ctx)
	}
	return nil
}

// awaitIfPolicy takes the error of a change. If there is none and the object is a policy, it waits for the server to load the change.
func (d *Deployment) awaitIfPolicy(ctx context.Context, object manifest.Object, err error) error {
	if err != nil || !vap.IsPolicyOrBinding(object) {
		return err
	}
	return d.AwaitPolicies(ctx)
}
