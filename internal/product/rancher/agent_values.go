package rancher

import (
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

func asksForServer(target component.Target) bool {
	values, err := yamlfile.Decode[rancherAgentValues](target.Values)
	return err == nil && values.Server
}

// checkSource refuses a setting that would have no effect on a manifest that Rancher has written.
func (v rancherAgentValues) checkSource(target component.Target) error {
	switch isReal := v.Server || v.Manifest.IsSet(); {
	case v.Server && v.Manifest.IsSet():
		return v.Manifest.Errorf("with server, the manifest comes from that server; remove one of the two")
	case strings.Contains(v.Manifest.Value, "/v3/import/") && !weburl.Is(v.Manifest.Value):
		return v.Manifest.Errorf("an address starts with https://")
	case v.CA.IsSet() && !weburl.Is(v.Manifest.Value):
		return v.CA.Errorf("ca is for a manifest at an https address; remove it, or use --rancher-ca for a server")
	case isReal && v.PreBootstrap:
		return target.Values.Get("preBootstrap").Errorf("Rancher decides this in its own manifest; remove this key")
	case isReal && target.Namespace != Namespace:
		return target.Request.Namespace.Errorf("Rancher's manifest is fixed to the namespace %s; remove this key", Namespace)
	default:
		return nil
	}
}

// readImport returns the manifest that a Rancher server has written. Its address has a token in it, so no error does.
func (v rancherAgentValues) readImport(target component.Target) ([]manifest.Object, error) {
	name, data, err := v.load(target)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.Read(name, data)
	if err == nil && !slices.ContainsFunc(objects, IsAgent) {
		err = v.Manifest.Errorf("%s has no Deployment cattle-cluster-agent; name the manifest of Rancher's registration command", name)
	}
	return objects, err
}

func (v rancherAgentValues) load(target component.Target) (name string, data []byte, err error) {
	read := func(file yamlfile.String) ([]byte, error) {
		if target.Read == nil {
			return nil, file.Errorf("no file can be read here")
		}
		data, err := target.Read(file.Resolve(file.Value))
		return data, file.Wrap(err)
	}
	if !weburl.Is(v.Manifest.Value) {
		data, err = read(v.Manifest)
		return v.Manifest.Resolve(v.Manifest.Value), data, err
	}
	var authority []byte
	if v.CA.IsSet() {
		if authority, err = read(v.CA); err != nil {
			return "", nil, err
		}
	}
	name = "the import manifest"
	data, err = target.Fetch.Get(asset.File{URL: v.Manifest.Value, MirrorPath: name, Private: true, Authority: string(authority)})
	return name, data, err
}
