package check

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// policy is an object that applies to every case of the run, with the arguments that lead to it.
type policy struct {
	manifest.Object
	paths []string
	from  Input
}

// policiesOf returns the policies and webhooks of all inputs, with the templates, parameters and definitions that they need.
func policiesOf(cells []Cell) (policies []policy) {
	var all []manifest.Object
	for _, cell := range cells {
		all = append(all, cell.Steps[0].Objects()...)
	}
	if !slices.ContainsFunc(all, account.IsPolicy) {
		return nil
	}
	admissionPolicies := slices.DeleteFunc(slices.Clone(all), func(object manifest.Object) bool { return !vap.IsPolicyOrBinding(object) })
	parameters := slices.DeleteFunc(all, func(object manifest.Object) bool { return !vap.IsParameter(object, admissionPolicies) })
	for _, cell := range cells {
		for _, object := range cell.Steps[0].Objects() {
			isNeeded := vap.IsParameter(object, admissionPolicies) || slices.ContainsFunc(parameters, object.Defines)
			isRepeat := func(other policy) bool { return reflect.DeepEqual(other.Body, object.Body) }
			if (isNeeded || account.IsPolicy(object) || product.EngineOf(object) != nil) && !slices.ContainsFunc(policies, isRepeat) {
				policies = append(policies, policy{Object: object, paths: cell.pathsTo(object), from: cell.input})
			}
		}
	}
	return policies
}

func (c Cell) pathsTo(object manifest.Object) []string {
	if c.input.isManifests && object.File != "stdin" {
		return []string{object.File}
	}
	return c.input.Paths
}

// addPolicies gives a case the policies of the run's other inputs. If the case has its own of the same name, that one is deployed.
// A policy that the cluster cannot enforce goes into OtherPolicies, and becomes a gap if it applies.
func (c *Cell) addPolicies(policies []policy) {
	step := &c.Steps[0]
	key := product.Identity
	own := map[string]manifest.Object{}
	added := map[string]bool{}
	for _, object := range slices.Concat(c.Profile.Policies, step.Objects()) {
		own[key(object)] = object
	}
	hasOwnOfEngine := slices.ContainsFunc(step.Objects(), product.IsTemplate)
	mayHaveEngine := c.target.IsExisting || c.target.StartsEngines || c.target.State == result.Ready
	for _, one := range policies {
		namesake, hasNamesake := own[key(one.Object)]
		if one.from.isVariantOf(c.input) || hasNamesake && (!account.IsPolicy(one.Object) || isSamePolicy(namesake, one.Object)) {
			continue
		}
		isOfEngine := product.EngineOf(one.Object) != nil
		cannotBeSent := hasNamesake || added[key(one.Object)] || isOfEngine && !mayHaveEngine || !isOfEngine && account.IsPolicy(one.Object) && !vap.IsPolicyOrBinding(one.Object)
		switch {
		case cannotBeSent && account.IsPolicy(one.Object):
			c.OtherPolicies = append(c.OtherPolicies, one.Object)
		case cannotBeSent:
			continue
		// Cases with the same policies then share a cluster. A template that the case has itself is loaded too late for that.
		case isOfEngine && c.target.StartsEngines && !hasOwnOfEngine:
			c.Profile.Policies = append(slices.Clip(c.Profile.Policies), one.Object)
		// The chart may install the engine itself, so the policy is applied after it.
		case isOfEngine && len(step.Installs) > 0:
			step.Installs[0].Then = append(step.Installs[0].Then, one.Object)
		default:
			step.Deploy = append(slices.Clip(step.Deploy), one.Object)
		}
		added[key(one.Object)] = true
		for _, path := range one.paths {
			if !slices.Contains(c.Paths, path) {
				c.Paths = append(c.Paths, path)
			}
		}
	}
}

// isSamePolicy does not look at labels and annotations, in which two releases of one chart differ.
func isSamePolicy(one, other manifest.Object) bool {
	return !slices.ContainsFunc([]string{"spec", "webhooks", "data"}, func(key string) bool { return !reflect.DeepEqual(one.Body.Object[key], other.Body.Object[key]) })
}

// checkNamesakes refuses an object of the case that would replace one of the cluster's policies, or what one reads, before that had judged anything.
func (c Cell) checkNamesakes() error {
	for _, object := range c.Objects() {
		for _, policy := range c.Profile.Policies {
			if product.Identity(object) == product.Identity(policy) && object.Role() != manifest.Namespace && object.Role() != manifest.Definition && !isSamePolicy(object, policy) {
				return fmt.Errorf("%s: %s/%s would replace the cluster's own, from %s; rename one, or leave one out",
					object.Origin, object.Body.GetKind(), object.Body.GetName(), policy.Origin)
			}
		}
	}
	return nil
}
