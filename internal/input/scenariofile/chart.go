package scenariofile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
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
	if source.IsLocal() {
		release.Path = source.Chart
	}
	return release, err
}

// readValues returns the values from valuesFiles, followed by the entry's inline values.
func (d deploySource) readValues(files files) ([]json.RawMessage, error) {
	var nodes []yamlfile.Node
	for _, file := range d.ValuesFiles {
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
	if d.Values.IsSet() {
		nodes = append(nodes, d.Values)
	}
	return chart.Layers(nodes)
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

// readUninstall checks that the earlier steps leave the release installed.
func (r *resolver) readUninstall(name yamlfile.String) (string, error) {
	var installed []string
	for _, step := range r.resolved.Steps {
		installed = slices.DeleteFunc(installed, func(other string) bool { return other == step.Uninstall })
		for _, install := range step.Installs {
			if install.Chart != nil {
				installed = append(installed, install.Chart.Name)
			}
		}
	}
	if r.resolved.Unrunnable == nil && !slices.Contains(installed, name.Value) {
		return "", name.Errorf("no release %q is installed at this step; the case has %q", name.Value, sorted.Set(installed))
	}
	return name.Value, nil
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
