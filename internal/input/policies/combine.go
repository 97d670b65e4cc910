package policies

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// ErrNone is the error if nothing that was read can refuse or change a pod.
var ErrNone = errors.New("there is no policy here; add a constraint or a mutator of Gatekeeper's, a policy of Kyverno's, or a ValidatingAdmissionPolicy with its binding")

// ErrTooOld is wrapped by the error for a ValidatingAdmissionPolicy on a version of Kubernetes that has none.
var ErrTooOld = errors.New("use 1.30 or later")

// Combine makes a profile's policies of all that was read. It refuses whatever would silently have no effect.
func Combine(objects []manifest.Object, kubernetes release.Version) ([]manifest.Object, error) {
	objects = slices.DeleteFunc(slices.Clone(objects), isOfEngineItself)
	for _, object := range objects {
		switch role := object.Role(); {
		case vap.IsPolicyOrBinding(object) && !kubernetes.AtLeast(1, 30, 0):
			return nil, fmt.Errorf("ValidatingAdmissionPolicy is not on in Kubernetes %s; %w", kubernetes.Series(), ErrTooOld)
		case vap.IsPolicyOrBinding(object) && !vap.IsPaired(object, objects):
			return nil, fmt.Errorf("%s: %s would have no effect; a policy needs a binding whose policyName is the policy's name", object.Origin, object.ID())
		case role == manifest.Workload, role == manifest.Callout, role == manifest.Policy && !vap.IsPolicyOrBinding(object):
			return nil, fmt.Errorf("%s: %s is no policy that gauntlet can put in force, and nothing that one reads; deploy it with the workloads instead", object.Origin, object.ID())
		}
	}
	if !slices.ContainsFunc(objects, account.IsPolicy) {
		return nil, ErrNone
	}
	seen := map[string]manifest.Object{}
	for _, object := range manifest.Place(objects, "default") {
		earlier, isRepeat := seen[product.Identity(object)]
		if isRepeat && (account.IsPolicy(object) || product.IsTemplate(object)) && !product.IsCopy(earlier, object) {
			return nil, fmt.Errorf("%s: %s/%s is already defined, differently, at %s; rename one, or leave one out",
				object.Origin, object.Body.GetKind(), object.Body.GetName(), earlier.Origin)
		}
		seen[product.Identity(object)] = object
	}
	return manifest.Combine(manifest.Bundle{Objects: objects})
}

// isOfEngineItself is true of what a dump has besides the policies: an engine's statuses, reports, definitions and webhooks.
func isOfEngineItself(object manifest.Object) bool {
	if engine, isHosted := product.EngineOf(object).(product.Hosted); isHosted {
		return !engine.IsInput(object)
	}
	isOwnWebhook := object.Role() == manifest.Callout && account.IsPolicy(object) && len(account.Webhooks(object)) == 0
	return isOwnWebhook || product.EngineDefinedBy(object) != nil
}
