package rancher

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

//go:embed rancher-agent.yaml.tmpl
var agentTemplate string

// agentName is the name of the agent's component.
const agentName = "rancher-agent"

type agentValues struct {
	PreBootstrap bool `yaml:"preBootstrap"`
	// Manifest is a file or an address. CA is the file with the CA certificate for that address.
	Manifest yamlfile.String `yaml:"manifest"`
	CA       yamlfile.String `yaml:"ca"`
	Server   bool            `yaml:"server"`
}

// agentShape is what differs between releases of the import manifest.
type agentShape struct {
	component.Target
	agentValues
	OSLabel          string
	RegistryVariable string
	IsRKEVariable    bool
	CredentialName   bool
	ToleratesMaster  bool
}

// Components returns the agent that Rancher installs in a cluster which it imports.
func Components() []component.Definition {
	return []component.Definition{{
		Name: agentName, Oldest: release.V(2, 7, 0), Newest: release.V(2, 15, 0),
		Namespace: Namespace, WantsServer: asksForServer, Render: renderAgent,
	}}
}

func renderAgent(target component.Target) ([]manifest.Object, error) {
	values, err := yamlfile.Decode[agentValues](target.Values)
	if err != nil {
		return nil, err
	}
	if err := values.checkSource(target); err != nil {
		return nil, err
	}
	if values.Manifest.IsSet() {
		return values.readImport(target)
	}
	version := target.Version
	if values.PreBootstrap && !version.Reached(release.V(2, 8, 9), release.V(2, 9, 3)) {
		return nil, target.Values.Get("preBootstrap").Errorf("rancher-agent has preBootstrap from 2.8.9 and 2.9.3; remove it, or raise the version")
	}
	shape := agentShape{
		Target:           target,
		agentValues:      values,
		OSLabel:          "beta.kubernetes.io/os",
		RegistryVariable: "CATTLE_CLUSTER_REGISTRY",
		IsRKEVariable:    !version.AtLeast(2, 12, 0),
		CredentialName:   version.Reached(release.V(2, 9, 9), release.V(2, 10, 5), release.V(2, 11, 1)),
		ToleratesMaster:  !version.AtLeast(2, 15, 0),
	}
	if version.AtLeast(2, 12, 0) {
		shape.OSLabel = "kubernetes.io/os"
	}
	if version.AtLeast(2, 15, 0) {
		shape.RegistryVariable = "CATTLE_SYSTEM_DEFAULT_REGISTRY"
	}
	return manifest.Render("rancher-agent", agentTemplate, shape)
}

func asksForServer(target component.Target) bool {
	values, err := yamlfile.Decode[agentValues](target.Values)
	return err == nil && values.Server
}

// checkSource refuses a setting that would have no effect on a manifest that Rancher has written.
func (v agentValues) checkSource(target component.Target) error {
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

// readImport returns the manifest that a Rancher server has written. Its address contains a token, so no error quotes it.
func (v agentValues) readImport(target component.Target) ([]manifest.Object, error) {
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

func (v agentValues) load(target component.Target) (name string, data []byte, err error) {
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

// Images describes each image, by repository. The agent's entry point ends if its server does not answer /ping.
func Images() map[string]component.Image {
	return map[string]component.Image{"docker.io/rancher/rancher-agent": {User: "root", FailsIn: "cluster-register"}}
}
