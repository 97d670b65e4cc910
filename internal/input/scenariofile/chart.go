package scenariofile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
)

// readChart returns the release for an entry that names a chart. The caller sets its namespace.
func (d deploySource) readChart(files files, fetch component.Fetcher) (chart.Release, error) {
	source := chart.Source{Chart: d.Chart.Value, Repository: d.Repo.Value, Version: d.Version.Value}
	switch {
	case d.Repo.IsSet() && !weburl.Is(d.Repo.Value) && !strings.HasPrefix(d.Repo.Value, "oci://"):
		return chart.Release{}, d.Repo.Errorf("this is not the address of a repository; one starts with https:// or oci://")
	case d.Version.IsSet() && !source.HasVersions():
		return chart.Release{}, d.Version.Errorf("only a chart in a repository or a registry has versions to choose from; remove this key")
	case source.IsLocal() && files.embedded():
		return chart.Release{}, d.Chart.Errorf("a chart must be on the disk, and this scenario is not")
	case source.IsLocal():
		source.Chart = d.Chart.Resolve(source.Chart)
		if _, err := files.stat(source.Chart); err != nil {
			return chart.Release{}, d.Chart.Errorf("there is no chart %s; a relative path starts at this file, and a chart's name needs repo", source.Chart)
		}
	}
	values, err := d.readValues(files)
	if err != nil {
		return chart.Release{}, err
	}
	name, content, err := source.Read(fetch.Get)
	if _, isFetchError := errors.AsType[component.FetchError](err); err != nil && !isFetchError {
		err = d.Chart.Errorf("%s: %w", weburl.Redacted(source.Chart), err)
	}
	release := chart.Release{
		Name: cmp.Or(d.Release.Value, d.Name.Value, name), Origin: d.Chart.String() + " (the chart " + name + ")", Files: content, Values: values,
	}
	release.ValuesFiles = d.nameValues()
	if source.IsLocal() {
		release.Path = source.Chart
	}
	return release, err
}

// nameValues lists where the entry's values come from, in the order in which they are applied.
func (d deploySource) nameValues() (named []chart.ValuesFile) {
	for _, file := range slices.Concat(d.ValuesFiles, d.LastValuesFiles) {
		named = append(named, chart.ValuesFile{Name: file.Value, Path: file.Resolve(file.Value)})
	}
	if d.Values.IsSet() {
		named = slices.Insert(named, len(d.ValuesFiles), chart.ValuesFile{Name: "those in " + filepath.Base(d.Values.File)})
	}
	return named
}

// readValues returns the values from valuesFiles, the entry's inline values, and those of a matrix's axis.
func (d deploySource) readValues(files files) ([]json.RawMessage, error) {
	nodes, err := readValuesFiles(files, d.ValuesFiles)
	last, lastErr := readValuesFiles(files, d.LastValuesFiles)
	if err = errors.Join(err, lastErr); err != nil {
		return nil, err
	}
	if d.Values.IsSet() {
		nodes = append(nodes, d.Values)
	}
	return chart.Layers(append(nodes, last...))
}

func readValuesFiles(files files, named []yamlfile.String) (nodes []yamlfile.Node, _ error) {
	for _, file := range named {
		path := file.Resolve(file.Value)
		data, err := files.read(path)
		if err != nil {
			return nil, wrapMissingFile(file, err)
		}
		documents, err := yamlfile.Documents(path, data)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			nodes = append(nodes, document.Node)
		}
	}
	return nodes, nil
}

// preview renders an entry's releases, so that a wrong value or patch is reported before a cluster starts.
func (r *resolver) preview(entry deploySource, releases []chart.Release, namespace string) (installs []scenario.Install, _ error) {
	patches, err := entry.readPatches()
	if err != nil {
		return nil, err
	}
	var all []manifest.Object
	isComplete := true
	for _, release := range releases {
		release.Namespace = cmp.Or(namespace, "default")
		release.Patches = patches
		objects, err := release.Preview(r.resolved.Kubernetes, r.resolved.Profile.Kinds())
		if errors.Is(err, chart.ErrNeedsCluster) {
			isComplete = false
			err = nil
		}
		if err == nil {
			objects, err = release.Outline(objects)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", release.Origin, err)
		}
		all = append(all, objects...)
		installs = append(installs, scenario.Install{Chart: &release, Preview: objects})
	}
	for i, patch := range patches {
		if isComplete && !slices.ContainsFunc(all, patch.Targets) {
			return nil, entry.Patches[i].Position.Errorf("this entry has no object named %s; check the name, and the values that turn it on", patch.Object)
		}
	}
	return installs, nil
}

// checkInstalls refuses two releases of the same name in a step, since the second would replace the first before it was judged.
func checkInstalls(s scenario.Step) error {
	origins := map[string]string{}
	for _, install := range s.Installs {
		if release := install.Chart; release != nil {
			if first, repeated := origins[release.Name]; repeated {
				return fmt.Errorf("%s: the release at %s is also named %q; give one another name with release", release.Origin, first, release.Name)
			}
			origins[release.Name] = release.Origin
		}
	}
	return nil
}
