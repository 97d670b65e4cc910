package scenariofile

import (
	"path"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// ChartCase is the name of the one case in a scenario from ForChart.
const ChartCase = "install"

// ForChart returns a scenario that installs a chart, and expects it to reach a state. The entry is a path, or a mapping as in deploy.
// The scenario has the entry's name, or else the chart's.
func ForChart(entry, namespace, state yamlfile.Node) (Scenario, error) {
	at := entry.Position
	scalar := func(text string) yamlfile.Node {
		return yamlfile.Node{Position: at, Kind: yamlfile.Scalar, Value: text}
	}
	field := func(key string, value yamlfile.Node) yamlfile.Field {
		return yamlfile.Field{Position: at, Key: key, Value: value}
	}
	mapping := func(fields ...yamlfile.Field) yamlfile.Node {
		fields = slices.DeleteFunc(fields, func(one yamlfile.Field) bool { return !one.Value.IsSet() })
		return yamlfile.Node{Position: at, Kind: yamlfile.Mapping, Fields: fields}
	}
	list := func(item yamlfile.Node) yamlfile.Node {
		return yamlfile.Node{Position: at, Kind: yamlfile.List, Items: []yamlfile.Node{item}}
	}
	if entry.Kind == yamlfile.Scalar {
		entry = mapping(field("chart", entry))
	}
	source, err := yamlfile.Decode[deploySource](entry)
	if err != nil {
		return Scenario{}, err
	}
	if !source.Chart.IsSet() {
		return Scenario{}, at.Errorf("an entry of charts is a path, or a mapping with the key chart")
	}
	if !state.IsSet() {
		state = scalar("admitted")
	}
	return parse(mapping(
		field("apiVersion", scalar(apiVersion)), field("kind", scalar(kind)), field("name", scalar(source.chartName())),
		field("deploy", list(mapping(field("namespace", namespace)).Merge(entry))),
		field("cases", list(mapping(field("name", scalar(ChartCase)), field("expect", mapping(field("state", state)))))),
	))
}

// chartName does not download the chart, so that a cell's id is known offline.
func (d deploySource) chartName() string {
	source := chart.Source{Chart: d.Chart.Value, Repository: d.Repo.Value}
	switch {
	case d.Name.IsSet():
		return d.Name.Value
	case source.IsLocal():
		return chart.NameAt(d.Chart.Resolve(source.Chart))
	default:
		name, _, _ := strings.Cut(source.Chart, "?")
		name, _, _ = strings.Cut(path.Base(name), ":")
		return strings.TrimSuffix(name, ".tgz")
	}
}
