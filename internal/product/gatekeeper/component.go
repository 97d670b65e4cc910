package gatekeeper

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

const gatekeeperNamespace = "gatekeeper-system"

type gatekeeperValues struct {
	URL    yamlfile.String `yaml:"url"`
	SHA256 yamlfile.String `yaml:"sha256"`
}

// Components returns Gatekeeper, from its upstream manifest and from its upstream chart.
func Components() []component.Definition {
	newest := release.V(3, 23, 0)
	return []component.Definition{
		{Name: "gatekeeper", Newest: newest, Namespace: gatekeeperNamespace, Upstream: true, Render: fetchGatekeeper},
		{Name: "gatekeeper-chart", Newest: newest, Namespace: gatekeeperNamespace, Upstream: true, Install: gatekeeperChart},
	}
}

const chartRepository = "https://open-policy-agent.github.io/gatekeeper/charts"

// gatekeeperChart returns the release gatekeeper, with the user's values.
func gatekeeperChart(target component.Target) ([]chart.Release, error) {
	values, err := target.ChartValues()
	if err != nil {
		return nil, err
	}
	files, err := target.Chart("gatekeeper/"+target.Tag+"/chart.tgz", chart.Source{Chart: "gatekeeper", Repository: chartRepository})
	return []chart.Release{{Name: "gatekeeper", Files: files, Values: values}}, err
}

// checksums has those of the releases' manifests, by tag.
func checksums() map[string]string {
	return map[string]string{
		"v3.1.0-rc.1": "ec83627e26a4216f6f45524568380c208747795400b266cc6f7f392fc369d43c",
		"v3.9.0":      "6f73e8e30d4187747f1254507e5becc19eff06118e42b820ce62ac3c2a808ca6",
		"v3.17.0":     "4d5b790e9f5f45e76c24e27b6784b95b12e41319842bd17eef20623a33a6f983",
		"v3.23.0":     "a040ef68f2227c748ab282cd041c474894727520682a41454a232f6a1914b0a6",
	}
}

func manifestOf(tag string) asset.File {
	return asset.File{
		URL:        "https://raw.githubusercontent.com/open-policy-agent/gatekeeper/" + tag + "/deploy/gatekeeper.yaml",
		SHA256:     checksums()[tag],
		MirrorPath: "gatekeeper/" + tag + "/gatekeeper.yaml",
	}
}

// fetchGatekeeper returns upstream's own manifest, unchanged.
func fetchGatekeeper(target component.Target) ([]manifest.Object, error) {
	values, err := yamlfile.Decode[gatekeeperValues](target.Values)
	if err != nil {
		return nil, err
	}
	file := manifestOf(target.Tag)
	file.URL = cmp.Or(values.URL.Value, file.URL)
	file.SHA256 = cmp.Or(strings.ToLower(values.SHA256.Value), file.SHA256)
	switch {
	case target.Namespace != gatekeeperNamespace:
		return nil, target.Request.Namespace.Errorf("Gatekeeper's manifest is fixed to the namespace %s; remove this key", gatekeeperNamespace)
	case !weburl.Is(file.URL):
		return nil, values.URL.Errorf("%q is not an http or https address; for a file, use a manifest entry", file.URL)
	case file.SHA256 == "":
		return nil, target.Request.Version.Errorf("the checksum of Gatekeeper %s is not known; set values.sha256, or use one of %s",
			target.Tag, strings.Join(slices.Sorted(maps.Keys(checksums())), ", "))
	case !asset.IsSHA256(file.SHA256):
		return nil, values.SHA256.Errorf("%q is not a SHA-256 digest; it has 64 hexadecimal digits", values.SHA256.Value)
	}
	data, err := target.Fetch.Get(file)
	if err != nil {
		return nil, err
	}
	return manifest.Read(file.MirrorPath, data)
}

// Images describes each image, by repository.
func Images() map[string]component.Image {
	return map[string]component.Image{"docker.io/openpolicyagent/gatekeeper": {User: "65532:65532"}}
}
