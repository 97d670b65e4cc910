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

func Component() component.Definition {
	return component.Definition{Name: "fleet", Newest: release.V(0, 16, 1), Namespace: "cattle-fleet-system", Upstream: true, Install: fleetCharts}
}

// fleetCharts returns upstream's two charts. The values are those of the second.
func fleetCharts(target component.Target) ([]chart.Release, error) {
	if target.Values.IsSet() && target.Values.Kind != yamlfile.Mapping {
		return nil, target.Values.Errorf("values must be a mapping")
	}
	// A chart from Fleet's source names the tag dev.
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
