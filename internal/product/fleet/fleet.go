// Package fleet describes the components of Fleet, Rancher's GitOps engine.
package fleet

import (
	"encoding/json"
	"fmt"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

const fleetRepository = "https://rancher.github.io/fleet-helm-charts/"

// Components returns Fleet itself, from its upstream charts, and its agent alone.
func Components() []component.Definition {
	const namespace = "cattle-fleet-system"
	newest := release.V(0, 16, 1)
	return []component.Definition{
		{Name: "fleet", Newest: newest, Namespace: namespace, Upstream: true, Install: fleetCharts},
		{Name: "fleet-agent", Oldest: release.V(0, 7, 0), Newest: newest, Namespace: namespace, Render: renderAgent},
	}
}

// fleetCharts returns the upstream charts fleet-crd and fleet. The user's values go to the second.
func fleetCharts(target component.Target) ([]chart.Release, error) {
	values, err := target.ChartValues()
	if err != nil {
		return nil, err
	}
	// A chart taken from Fleet's source has the image tag "dev", so set the real one.
	tags := fmt.Appendf(nil, `{"image": {"tag": %q}, "agentImage": {"tag": %[1]q}}`, target.Tag)
	releases := []chart.Release{{Name: "fleet-crd"}, {Name: "fleet", Values: append([]json.RawMessage{tags}, values...)}}
	for i := range releases {
		name := releases[i].Name
		if releases[i].Files, err = target.Chart("fleet/"+target.Tag+"/"+name+".tgz", chart.Source{Chart: name, Repository: fleetRepository}); err != nil {
			return nil, err
		}
	}
	return releases, nil
}

// Images describes each image, by repository. The agent waits for the Secret that its manager writes.
func Images() map[string]component.Image {
	return map[string]component.Image{
		"docker.io/rancher/fleet":       {User: "1000"},
		"docker.io/rancher/fleet-agent": {User: "1000", WaitsIn: "fleet-agent-register"},
	}
}
