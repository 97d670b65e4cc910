package scenariofile

import (
	"cmp"
	"errors"
	"io/fs"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// resolve works out the version and the hardening. A fault that no single value causes is reported at the case.
func (c clusterSource) resolve(files files, overrides Overrides, at yamlfile.Position) (scenario.Cluster, error) {
	request, err := c.request(files)
	if err != nil {
		return scenario.Cluster{}, err
	}
	anyPatch := c.overrideVersions(&request, overrides)
	if err := c.readRKE2(files, &request); err != nil {
		return scenario.Cluster{}, err
	}
	if len(overrides.Profiles) > 0 {
		request.Names = overrides.Profiles
	} else if len(c.Profile) > 0 {
		at = c.Profile[0].Position
	}
	if request.Policies, err = c.readPolicies(files, request.Kubernetes); err != nil {
		return scenario.Cluster{}, err
	}
	resolved, err := profile.Resolve(request)
	if unenforced := CheckEnforces(request.AdmissionFile, resolved); err == nil && unenforced != nil {
		return scenario.Cluster{}, unenforced
	}
	if overrides.Existing != (release.Version{}) && len(request.Names)+len(request.ExemptNamespaces) == 0 && request.AdmissionFile == nil && request.RKE2Config == nil {
		resolved = profile.Profile{AsFound: true, Nodes: request.Nodes, Policies: request.Policies}
		err = nil
	}
	return scenario.Cluster{Kubernetes: request.Kubernetes, AnyPatch: anyPatch, PrefersRKE2: c.RKE2.PreferReal, Profile: resolved}, at.Wrap(err)
}

// overrideVersions reports whether any patch release of the resulting minor will do.
func (c clusterSource) overrideVersions(request *profile.Request, overrides Overrides) (anyPatch bool) {
	switch {
	case overrides.RKE2 != (release.RKE2{}):
		request.Kubernetes = overrides.RKE2.Kubernetes
		request.RKE2 = overrides.RKE2
		return false
	case overrides.Kubernetes != (release.Version{}):
		if overrides.Kubernetes != request.Kubernetes {
			request.RKE2 = release.RKE2{}
		}
		request.Kubernetes = overrides.Kubernetes
		return overrides.AnyPatch
	case overrides.Existing != (release.Version{}) && !c.Kubernetes.IsSet() && !c.RKE2.Version.IsSet():
		request.Kubernetes = overrides.Existing
	}
	return !release.NamesPatch(c.Kubernetes.Value)
}

func (c clusterSource) request(files files) (profile.Request, error) {
	nodes, nodesErr := c.readNodes()
	request := profile.Request{ExemptNamespaces: yamlfile.Values(c.ExemptNamespaces), Nodes: nodes}
	faults := []error{nodesErr, c.readVersions(&request)}
	for _, text := range c.Profile {
		name, err := profile.ParseName(text.Value)
		request.Names = append(request.Names, name)
		faults = append(faults, text.Wrap(err))
	}
	for _, namespace := range c.ExemptNamespaces {
		faults = append(faults, namespace.Wrap(manifest.ValidateNamespace(namespace.Value)))
	}
	if c.AdmissionConfig.IsSet() {
		var err error
		request.AdmissionFile, err = admission.ReadFile(c.AdmissionConfig.Resolve(c.AdmissionConfig.Value), files.read)
		faults = append(faults, blameReference(c.AdmissionConfig, err))
	}
	return request, errors.Join(faults...)
}

func (c clusterSource) readVersions(request *profile.Request) (err error) {
	fallback := release.DefaultKubernetes
	if rke2 := c.RKE2.Version; rke2.IsSet() {
		if request.RKE2, err = release.ParseRKE2(rke2.Value); err != nil {
			return rke2.Wrap(err)
		}
		fallback = request.RKE2.Kubernetes.Series()
	}
	if request.Kubernetes, err = release.Kubernetes(cmp.Or(c.Kubernetes.Value, fallback)); err != nil {
		return cmp.Or(c.Kubernetes.Position, c.RKE2.Version.Position).Wrap(err)
	}
	if rke2 := c.RKE2.Version; rke2.IsSet() && request.RKE2.Kubernetes.Minor != request.Kubernetes.Minor {
		return rke2.Errorf("RKE2 %s does not ship Kubernetes %s; change one, or leave kubernetes out", request.RKE2, request.Kubernetes.Series())
	}
	if rancher := c.Rancher.Version; rancher.IsSet() {
		request.Rancher, err = release.Parse(rancher.Value)
		return rancher.Wrap(err)
	}
	return nil
}

// blameReference reports a missing file at the line that names it.
func blameReference(reference yamlfile.String, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return reference.Errorf("%w; a relative path starts at the file that names it", err)
	}
	return err
}

// CheckEnforces refuses a file under which every pod would pass, unless the profile says that this is meant or has other admission.
// There may be no file.
func CheckEnforces(f *admission.File, resolved profile.Profile) error {
	if f == nil || f.PodSecurity.Enforce.Level != admission.LevelPrivileged || resolved.Has(profile.Privileged) || resolved.DependsOnGrants() {
		return nil
	}
	return f.EnforceAt.Errorf("this admission file enforces nothing, so every pod would pass; " +
		"set defaults.enforce to baseline or restricted, or name the profile privileged if that is meant")
}
