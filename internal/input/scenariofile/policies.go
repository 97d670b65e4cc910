package scenariofile

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/vap"
)

// readPolicies returns the objects that are part of the profile. Those that name no namespace are in default.
func (c clusterSource) readPolicies(files files, kubernetes release.Version) ([]manifest.Object, error) {
	var bundle manifest.Bundle
	for _, file := range c.Policies {
		if !kubernetes.AtLeast(1, 30, 0) {
			return nil, file.Errorf("ValidatingAdmissionPolicy is not on in Kubernetes %s; use 1.30 or later", kubernetes.Series())
		}
		objects, err := deploySource{Manifest: file}.readManifests(files)
		if err != nil {
			return nil, blameReference(file, err)
		}
		bundle.Objects = append(bundle.Objects, objects...)
	}
	for _, object := range bundle.Objects {
		switch role := object.Role(); {
		case vap.IsPolicyOrBinding(object) && !vap.IsPaired(object, bundle.Objects):
			return nil, fmt.Errorf("%s: %s would have no effect; a policy needs a binding whose policyName is the policy's name", object.Origin, object.ID())
		case role == manifest.Workload, role == manifest.Callout, role == manifest.Policy && !vap.IsPolicyOrBinding(object):
			return nil, fmt.Errorf("%s: %s is no ValidatingAdmissionPolicy, binding or parameter; move it to deploy", object.Origin, object.ID())
		}
	}
	if len(c.Policies) > 0 && !slices.ContainsFunc(bundle.Objects, vap.IsPolicyOrBinding) {
		return nil, c.Policies[0].Errorf("there is no ValidatingAdmissionPolicy here; add one, with its binding")
	}
	return manifest.Combine(bundle)
}

// checkForOpenShift refuses a malformed SCC or range before a cluster is started.
func checkForOpenShift(objects []manifest.Object) error {
	var faults []error
	for _, object := range objects {
		var err error
		switch kind := object.GroupKind(); {
		case kind.Group == scc.Group && kind.Kind == scc.Kind:
			var encoded []byte
			if encoded, err = object.Body.MarshalJSON(); err == nil {
				_, err = scc.Parse(encoded)
			}
		case object.Role() == manifest.Namespace:
			_, err = scc.ReadRanges(scc.Annotate(object.Body.GetAnnotations(), 0))
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %s: %w", object.Origin, object.ID(), err))
		}
	}
	return errors.Join(faults...)
}
