// Package chart finds Helm charts and renders them, with or without a cluster. Templates run in a child process with limits.
package chart

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Release is a chart and all that it is installed with. It refers to no file.
type Release struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// Origin is the file and line that named the chart.
	Origin string `json:"origin"`
	// Path is its folder or archive, if it is on this machine.
	Path string `json:"path,omitempty"`
	// Component names the product that the chart is part of, if any.
	Component string `json:"component,omitempty"`
	Files     Files  `json:"files"`
	// Values are laid over the chart's own in order, as with helm's --values.
	Values []json.RawMessage `json:"values,omitempty"`
	// ValuesFiles are the files that Values come from.
	ValuesFiles []ValuesFile `json:"-"`
	// Settings override Values, in order.
	Settings []Setting `json:"settings,omitempty"`
	// APIVersions are told to the templates besides the cluster's own, as with helm's --api-versions.
	APIVersions []string `json:"apiVersions,omitempty"`
	// Patches change objects before they are sent, as a post-renderer would.
	Patches []manifest.Patch `json:"patches,omitempty"`
}

// ValuesFile is a file's name as the user wrote it, and its path. The path is empty for values that are written in a scenario.
type ValuesFile struct{ Name, Path string }

// Metadata returns what the chart says of itself.
func (r Release) Metadata() (*helmchart.Metadata, error) {
	// A matrix asks once for each cell, so the templates and subcharts are left out.
	loaded, err := Files{"Chart.yaml": r.Files["Chart.yaml"]}.load()
	if err != nil {
		return nil, err
	}
	return loaded.Metadata, nil
}

// Files are the contents of a chart, by path.
type Files map[string][]byte

// load returns a new copy of the chart each time, since Helm changes the chart that it installs.
func (f Files) load() (*helmchart.Chart, error) {
	var files []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(f)) {
		files = append(files, &archive.BufferedFile{Name: name, Data: f[name]})
	}
	return loader.LoadFiles(files)
}

// Load returns the chart and its values, as Helm's actions take them.
func (r Release) Load() (*helmchart.Chart, map[string]any, error) {
	merged, err := r.MergedValues()
	if err != nil {
		return nil, nil, err
	}
	loaded, err := r.Files.load()
	if err == nil {
		dropOpenSchemas(loaded)
	}
	return loaded, merged, err
}

// Adopt marks rendered objects with the release's origin, and applies its patches. A patch applies to every object of its name, since
// hooks may share one.
func (r Release) Adopt(objects []manifest.Object) ([]manifest.Object, error) {
	for i := range objects {
		objects[i].Origin = r.Origin
		objects[i].File = r.Path
		objects[i].Component = r.Component
		for _, patch := range r.Patches {
			if !patch.Targets(objects[i]) {
				continue
			}
			patched, err := patch.Apply(objects[i : i+1])
			if err != nil {
				return nil, err
			}
			objects[i] = patched[0]
		}
	}
	return objects, nil
}

var clusterQueryPattern = regexp.MustCompile(`\{\{[^}]*(?:\blookup\s|\.APIVersions\b)`)

// QueriesCluster reports whether what the chart renders may depend on what a cluster holds.
func (r Release) QueriesCluster() bool {
	loaded, err := r.Files.load()
	return err == nil && len(templatesThatQuery(loaded)) > 0
}

// MayRenderMore reports whether a preview may lack some of the release's objects.
func (r Release) MayRenderMore() bool {
	return r.QueriesCluster() || r.mayDifferOnUpgrade()
}

// templatesThatQuery returns the templates that use lookup or APIVersions, named as in Helm's errors.
func templatesThatQuery(loaded *helmchart.Chart) (names []string) {
	for _, template := range loaded.Templates {
		if clusterQueryPattern.Match(template.Data) {
			names = append(names, path.Join(loaded.ChartFullPath(), template.Name))
		}
	}
	for _, dependency := range loaded.Dependencies() {
		names = append(names, templatesThatQuery(dependency)...)
	}
	return names
}

// Layers converts YAML documents of values to the form of Release.Values.
func Layers(nodes []yamlfile.Node) (layers []json.RawMessage, _ error) {
	for _, node := range nodes {
		if node.Kind != yamlfile.Mapping {
			return nil, node.Errorf("values must be a mapping, such as replicas: 2")
		}
		layer, err := json.Marshal(node)
		if err != nil {
			return nil, node.Wrap(err)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// MergedValues merges Values in order, and then applies Settings.
func (r Release) MergedValues() (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range r.Values {
		values, err := loader.LoadValues(bytes.NewReader(layer))
		if err != nil {
			return nil, err
		}
		merged = loader.MergeMaps(merged, values)
	}
	for _, setting := range r.Settings {
		if err := setting.applyTo(merged); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

// GivenValues returns all that the user has given the chart, as JSON.
func (r Release) GivenValues() []json.RawMessage {
	given := slices.Clone(r.Values)
	for _, setting := range r.Settings {
		values := map[string]any{}
		_ = setting.applyTo(values) // MergedValues reports a fault
		if layer, err := json.Marshal(values); err == nil {
			given = append(given, layer)
		}
	}
	return given
}
