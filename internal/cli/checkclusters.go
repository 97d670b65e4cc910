package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/capability"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/execute"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// checkCluster is one on which every input of check is deployed, and the state that its workloads must get to.
type checkCluster struct {
	scenario.Cluster
	request profile.Request
	state   result.State
	// flags would give this one alone.
	flags []string
}

func (c checkCluster) name() string {
	version := c.Kubernetes.String()
	if c.AnyPatch {
		version = c.Kubernetes.Series()
	}
	return version + "-" + strings.Join(c.Profile.Labels(), "+")
}

// clusters returns one for each version and each --profile.
func (f *checkFlags) clusters(e *execute.Execution) (clusters []checkCluster, err error) {
	base := profile.Request{ExemptNamespaces: f.exempt}
	for _, namespace := range f.exempt {
		if err := manifest.ValidateNamespace(namespace); err != nil {
			return nil, fmt.Errorf("--exempt-namespace: %w", err)
		}
	}
	if f.admissionConfig != "" {
		if base.AdmissionFile, err = admission.ReadFile(f.admissionConfig, limit.ReadFile); err != nil {
			return nil, fmt.Errorf("--admission-config: %w", err)
		}
	}
	if slices.Contains(f.kubernetes, "") || slices.Contains(f.profiles, "") {
		return nil, errors.New("--kubernetes or --profile has an empty value; fill it in or leave it out")
	}
	for _, version := range orUnset(f.kubernetes) {
		for _, names := range orUnset(f.profiles) {
			one, err := f.cluster(base, version, names)
			if err != nil {
				return nil, err
			}
			if one.Profile.Needs().Has(capability.Node) || one.Profile.Has(profile.SELinux) || len(e.Candidates) == 1 && e.Candidates[0].Capabilities().Has(capability.Node) {
				one.state = result.Ready
			}
			if !slices.ContainsFunc(clusters, func(other checkCluster) bool { return other.name() == one.name() }) {
				clusters = append(clusters, one)
			}
		}
	}
	return clusters, nil
}

func orUnset(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

func (f *checkFlags) cluster(request profile.Request, version, names string) (one checkCluster, _ error) {
	asFlags := overrideFlags{kubernetes: strings.TrimSpace(version), namespace: f.namespace}
	if version != "" {
		one.flags = append(one.flags, "--kubernetes="+version)
	}
	if names != "" {
		asFlags.profiles = strings.Split(strings.ReplaceAll(names, " ", ""), ",")
		one.flags = append(one.flags, "--profile="+names)
	}
	isExisting := f.existingVersion != release.Version{}
	if version == "" && isExisting {
		asFlags.kubernetes = f.existingVersion.String()
	}
	asFlags.kubernetes = cmp.Or(asFlags.kubernetes, release.DefaultKubernetes)
	overrides, err := asFlags.parse()
	if err != nil {
		return one, err
	}
	request.Kubernetes = overrides.Kubernetes
	request.Names = overrides.Profiles
	one.Kubernetes = overrides.Kubernetes
	one.AnyPatch = overrides.AnyPatch
	one.request = request
	one.state = result.Admitted
	if isExisting && names == "" && len(request.ExemptNamespaces) == 0 && request.AdmissionFile == nil {
		one.Profile.AsFound = true
		return one, nil
	}
	if one.Profile, err = profile.Resolve(request); err != nil && strings.Contains(names, ",") {
		err = fmt.Errorf("%w. For a cluster of each, repeat --profile", err)
	}
	return one, cmp.Or(err, scenariofile.CheckEnforces(request.AdmissionFile, one.Profile))
}
