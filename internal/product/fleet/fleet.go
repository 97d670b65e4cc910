// Package fleet describes the components of Fleet, Rancher's GitOps engine.
package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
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
	if target.Values.IsSet() && target.Values.Kind != yamlfile.Mapping {
		return nil, target.Values.Errorf("values must be a mapping")
	}
	// A chart taken from Fleet's source has the image tag "dev", so set the real one.
	tags := fmt.Appendf(nil, `{"image": {"tag": %q}, "agentImage": {"tag": %[1]q}}`, target.Tag)
	releases := []chart.Release{{Name: "fleet-crd"}, {Name: "fleet", Values: []json.RawMessage{tags}}}
	if target.Values.IsSet() {
		values, err := json.Marshal(target.Values)
		if err != nil {
			return nil, target.Values.Wrap(err)
		}
		releases[1].Values = append(releases[1].Values, values)
	}
	for i := range releases {
		var err error
		if releases[i].Files, err = fleetChart(target, releases[i].Name); err != nil {
			return nil, err
		}
	}
	return releases, nil
}

func fleetChart(target component.Target, name string) (files chart.Files, err error) {
	mirrored := "fleet/" + target.Tag + "/" + name + ".tgz"
	archive, err := target.Fetch.Get(asset.File{MirrorPath: mirrored})
	switch {
	case errors.Is(err, asset.ErrUnavailable):
		_, files, err = chart.Source{Chart: name, Repository: fleetRepository, Version: strings.TrimPrefix(target.Tag, "v")}.Read(target.Fetch.Get)
	case err == nil:
		_, files, err = chart.Unpack(archive)
	}
	if errors.Is(err, asset.ErrUnavailable) {
		return nil, component.FetchError{Cause: fmt.Errorf("%s is %w; name a mirror that has it with --mirror", mirrored, asset.ErrUnavailable)}
	}
	if _, unfetched := errors.AsType[component.FetchError](err); !unfetched {
		err = target.Name.Wrap(err)
	}
	return files, err
}

// Images describes each image, by repository. The agent waits for the Secret that its manager writes.
func Images() map[string]component.Image {
	return map[string]component.Image{
		"docker.io/rancher/fleet":       {User: "1000"},
		"docker.io/rancher/fleet-agent": {User: "1000", WaitsIn: "fleet-agent-register"},
	}
}
