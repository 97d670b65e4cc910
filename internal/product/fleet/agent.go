package fleet

import (
	_ "embed"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

//go:embed fleet-agent.yaml.tmpl
var agentTemplate string

type agentValues struct {
	Debug                  bool `yaml:"debug"`
	DisableSecurityContext bool `yaml:"disableSecurityContext"`
	HostNetwork            bool `yaml:"hostNetwork"`
}

// agentShape is what differs between releases of the agent.
type agentShape struct {
	component.Target
	// Split is set for the releases whose agent is a StatefulSet of three containers.
	Split           bool
	SecurityContext bool
	HostNetwork     bool
	// ScratchDirs maps emptyDir volumes to their mount paths.
	ScratchDirs map[string]string
}

func renderAgent(target component.Target) ([]manifest.Object, error) {
	values, err := yamlfile.Decode[agentValues](target.Values)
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
	shape := agentShape{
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
	return manifest.Render("fleet-agent", agentTemplate, shape)
}
