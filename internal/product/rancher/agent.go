package rancher

import (
	_ "embed"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

//go:embed rancher-agent.yaml.tmpl
var rancherAgentTemplate string

// AgentName is the name of the component that a Rancher server can give the manifest of.
const AgentName = "rancher-agent"

type rancherAgentValues struct {
	PreBootstrap bool `yaml:"preBootstrap"`
	// Manifest is a file or an address, and CA the file with the authority of that address.
	Manifest yamlfile.String `yaml:"manifest"`
	CA       yamlfile.String `yaml:"ca"`
	Server   bool            `yaml:"server"`
}

// rancherAgentShape is what differs between releases of the import manifest.
type rancherAgentShape struct {
	component.Target
	rancherAgentValues
	OSLabel          string
	RegistryVariable string
	IsRKEVariable    bool
	CredentialName   bool
	ToleratesMaster  bool
}

func AgentComponent() component.Definition {
	return component.Definition{
		Name: AgentName, Oldest: release.V(2, 7, 0), Newest: release.V(2, 15, 0),
		Namespace: "cattle-system", WantsServer: asksForServer, Render: renderRancherAgent,
	}
}

func renderRancherAgent(target component.Target) ([]manifest.Object, error) {
	values, err := yamlfile.Decode[rancherAgentValues](target.Values)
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
	shape := rancherAgentShape{
		Target:             target,
		rancherAgentValues: values,
		OSLabel:            "beta.kubernetes.io/os",
		RegistryVariable:   "CATTLE_CLUSTER_REGISTRY",
		IsRKEVariable:      !version.AtLeast(2, 12, 0),
		CredentialName:     version.Reached(release.V(2, 9, 9), release.V(2, 10, 5), release.V(2, 11, 1)),
		ToleratesMaster:    !version.AtLeast(2, 15, 0),
	}
	if version.AtLeast(2, 12, 0) {
		shape.OSLabel = "kubernetes.io/os"
	}
	if version.AtLeast(2, 15, 0) {
		shape.RegistryVariable = "CATTLE_SYSTEM_DEFAULT_REGISTRY"
	}
	return manifest.Render("rancher-agent", rancherAgentTemplate, shape)
}
