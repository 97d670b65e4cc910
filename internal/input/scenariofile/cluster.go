package scenariofile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/policies"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
	"github.com/gauntlet-e2e/gauntlet/internal/product/rke2config"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// resolve works out the version and the hardening. An error that no single value causes is reported at the given position.
func (c clusterSource) resolve(files files, overrides Overrides, at yamlfile.Position) (scenario.Cluster, error) {
	request, err := c.request(files, overrides)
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
	if request.Policies, err = c.readPolicies(files, request.Kubernetes, overrides); err != nil {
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

// overrideVersions applies the overrides to the request's versions. It reports whether any patch release of that minor version will do.
func (c clusterSource) overrideVersions(request *profile.Request, overrides Overrides) (anyPatch bool) {
	switch shipped := profile.KubernetesOf(overrides.Profiles); {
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
	case shipped != "" && shipped != request.Kubernetes.Series():
		request.Kubernetes, _ = release.Kubernetes(shipped) // it is a pinned one
		request.RKE2 = release.RKE2{}
		return true
	case overrides.Existing != (release.Version{}) && !c.Kubernetes.IsSet() && !c.RKE2.Version.IsSet() && shipped+profile.KubernetesOf(c.profileNames()) == "":
		request.Kubernetes = overrides.Existing
	}
	return !release.NamesPatch(c.Kubernetes.Value)
}

func (c clusterSource) request(files files, overrides Overrides) (profile.Request, error) {
	nodes, nodesErr := c.readNodes()
	request := profile.Request{ExemptNamespaces: yamlfile.Values(c.ExemptNamespaces), Nodes: nodes}
	faults := []error{nodesErr, c.readVersions(&request, overrides)}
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
		faults = append(faults, wrapMissingFile(c.AdmissionConfig, err))
	}
	return request, errors.Join(faults...)
}

func (c clusterSource) profileNames() (names []profile.Name) {
	for _, name := range c.Profile {
		names = append(names, profile.Name(name.Value))
	}
	return names
}

func (c clusterSource) readVersions(request *profile.Request, overrides Overrides) (err error) {
	fallback := cmp.Or(profile.KubernetesOf(c.profileNames()), overrides.DefaultKubernetes, release.FallbackKubernetes)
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

// CheckEnforces refuses an admission file under which every pod would pass, unless the profile is privileged or has other admission. The
// file may be nil.
func CheckEnforces(f *admission.File, resolved profile.Profile) error {
	if f == nil || f.PodSecurity.Enforce.Level != admission.LevelPrivileged || resolved.Has(profile.Privileged) || resolved.DependsOnGrants() {
		return nil
	}
	return f.EnforceAt.Errorf("this admission file enforces nothing, so every pod would pass; " +
		"set defaults.enforce to baseline or restricted, or name the profile privileged if that is meant")
}

// readRKE2 adds the case's RKE2 settings to a request that has its version. The key admissionConfig overrides the admission file that
// RKE2's configuration names.
func (c clusterSource) readRKE2(files files, request *profile.Request) (err error) {
	hasUser, err := yamlfile.Decode[bool](c.RKE2.EtcdUser)
	request.NoEtcdUser = c.RKE2.EtcdUser.IsSet() && !hasUser
	if err != nil || !c.RKE2.Config.IsSet() {
		return err
	}
	config, err := readRKE2Config(c.RKE2.Config, files)
	if err != nil {
		return err
	}
	// RKE2 silently skips a mistyped key, and the case would then run on the wrong cluster.
	for _, key := range config.Skipped(request.Kubernetes) {
		if key.Meant != "" || key.Key == rke2config.AdmissionKey {
			return fmt.Errorf("%s: RKE2 would skip the key %q; %s", key.Origin(), key.Key, key.Fix())
		}
	}
	config.AttachFiles(files.read)
	request.RKE2Config = config
	if request.AdmissionFile == nil {
		request.AdmissionFile, err = config.ReadAdmissionFile(files.read)
	}
	return err
}

// readRKE2Config reads the key config, which is a file's name or the configuration itself.
func readRKE2Config(node yamlfile.Node, files files) (*rke2config.Config, error) {
	if node.Kind != yamlfile.Scalar {
		config := &rke2config.Config{}
		// A case removes an inherited key with null.
		node.Fields = slices.DeleteFunc(slices.Clone(node.Fields), func(field yamlfile.Field) bool { return !field.Value.IsSet() })
		return config, config.Merge(node)
	}
	config, err := rke2config.Read(node.Resolve(node.Value), rke2config.FileSource{Read: files.read, List: files.readDir})
	return config, wrapMissingFile(yamlfile.String{Position: node.Position, Value: node.Value}, err)
}

// readPolicies returns the profile's policies, and what they read. Their namespace defaults to default.
func (c clusterSource) readPolicies(files files, kubernetes release.Version, overrides Overrides) ([]manifest.Object, error) {
	entries := slices.Concat(c.Policies, overrides.Policies)
	if len(entries) == 0 {
		return nil, nil
	}
	var all []manifest.Object
	for index, entry := range entries {
		var objects []manifest.Object
		var err error
		switch reader := (&policies.Reader{Kubernetes: kubernetes, Fetch: component.Fetcher(overrides.Fetch).Get}); {
		case files.embedded() && index < len(c.Policies):
			objects, err = deploySource{Manifest: entry}.readManifests(files)
		case chart.Source{Chart: entry.Value}.IsLocal():
			objects, err = reader.Read(entry.Resolve(entry.Value))
		default:
			err = entry.Errorf("policies must be on this machine; pull the chart, and name its folder or its archive")
		}
		if err != nil {
			return nil, wrapMissingFile(entry, err)
		}
		all = append(all, objects...)
	}
	combined, err := policies.Combine(all, kubernetes)
	if errors.Is(err, policies.ErrNone) || errors.Is(err, policies.ErrTooOld) {
		err = entries[0].Wrap(err)
	}
	return combined, err
}
