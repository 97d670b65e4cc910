package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

const chartFile = "Chart.yaml"

// ChartOptions are those of helm install, and apply to every chart.
type ChartOptions struct {
	Release, Repository, Version string
	ValuesFiles, Set             []string
	Fetch                        chart.Fetch
}

func (o ChartOptions) isSet() bool {
	return o.Release+o.Repository+o.Version != "" || len(o.ValuesFiles)+len(o.Set) > 0
}

func (o ChartOptions) values() ([]json.RawMessage, error) {
	var nodes []yamlfile.Node
	for _, path := range o.ValuesFiles {
		data, err := limit.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the values: %w", err)
		}
		documents, err := yamlfile.Documents(path, data)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			nodes = append(nodes, document.Node)
		}
	}
	layers, err := chart.Layers(nodes)
	if err == nil {
		_, err = chart.Release{Values: layers, Settings: o.Set}.MergedValues()
	}
	return layers, err
}

func (r *reader) readChart(path string) error {
	named := chart.Source{Chart: path, Repository: r.Chart.Repository, Version: r.Chart.Version}
	shown := weburl.Redacted(path)
	if named.Version != "" && !named.HasVersions() {
		return fmt.Errorf("%s: only a chart in a repository or a registry has versions to choose from; leave --version out", shown)
	}
	values, err := r.Chart.values()
	if err != nil {
		return err
	}
	name, files, err := named.Read(r.Chart.Fetch)
	if errors.Is(err, chart.ErrLibrary) && !r.isNamed(path) {
		return nil
	}
	if err != nil {
		return r.setAside(path, fmt.Errorf("%s: %w", shown, err))
	}
	in := Input{Paths: []string{shown}, isNamed: r.isNamed(path), sources: []source{{path: shown}}, Release: &chart.Release{
		Name: cmp.Or(r.Chart.Release, name), Namespace: cmp.Or(r.Namespace, "default"), Origin: shown, Path: shown, Files: files, Values: values, Settings: r.Chart.Set,
	}}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		in.sources[0].path = filepath.Join(path, chartFile)
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if strings.Contains("/"+file, "/templates/") {
				in.sources = append(in.sources, source{filepath.Join(path, file), string(files[file])})
			}
		}
	}
	r.inputs = append(r.inputs, in)
	return nil
}
