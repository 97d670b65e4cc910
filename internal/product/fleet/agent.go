package fleet

import (
	_ "embed"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

//go:embed fleet-agent.yaml.tmpl
var fleetAgentTemplate string

type fleetAgentValues struct {
	Debug                  bool `yaml:"debug"`
	DisableSecurityContext bool `yaml:"disableSecurityContext"`
	HostNetwork            bool `yaml:"hostNetwork"`
}

// fleetAgentShape is what differs between releases of the agent.
type fleetAgentShape struct {
	component.Target
	// Split is the StatefulSet of three containers.
	Split           bool
	SecurityContext bool
	HostNetwork     bool
	// ScratchDirs maps emptyDir volumes to their mount paths.
	ScratchDirs map[string]string
}

func AgentComponent() component.Definition {
	return component.Definition{
		Name: "fleet-agent", Oldest: release.V(0, 7, 0), Newest: release.V(0, 16, 1),
		Namespace: "cattle-fleet-system", Render: renderFleetAgent,
	}
}

func renderFleetAgent(target component.Target) ([]manifest.Object, error) {
	values, err := yamlfile.Decode[fleetAgentValues](target.Values)
	if err != nil {
		return nil, err
	}
	since := target.Version.AtLeast
	if values.HostNetwork && !since(0, 10, 1) {
		return nil, target.Values.Get("hostNetwork").Errorf("fleet-agent has hostNetwork from 0.10.1; remove it, or raise the version")
	}
	if values.DisableSecurityContext && !since(0, 11, 0) {
		return nil, target.Values.Get("disableSecurityContext").Errorf("fleet-agent has disableSecurityContext from 0.11.0; before that, use debug")
	}
	shape := fleetAgentShape{
		Target:          target,
		Split:           since(0, 10, 0) && !since(0, 12, 0),
		SecurityContext: !values.DisableSecurityContext && (!values.Debug || since(0, 11, 0)),
		HostNetwork:     values.HostNetwork,
		ScratchDirs:     map[string]string{},
	}
	if since(0, 10, 0) {
		shape.ScratchDirs["kube"] = "/.kube"
	}
	if since(0, 12, 0) {
		shape.ScratchDirs["tmp"] = "/tmp"
	}
	return manifest.Render("fleet-agent", fleetAgentTemplate, shape)
}
