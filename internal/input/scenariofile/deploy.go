package scenariofile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/input/kustomize"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
	"github.com/gauntlet-e2e/gauntlet/internal/product/component"
	"github.com/gauntlet-e2e/gauntlet/internal/rules/scc"
)

// render returns a step that deploys the entries. Consecutive manifests are deployed together, and each install comes between those
// before and after it.
func (r *resolver) render(entries []deploySource) (scenario.Step, error) {
	var step scenario.Step
	stages := make([][]manifest.Bundle, 1)
	var faults []error
	for _, entry := range entries {
		entry = r.withVersion(entry)
		entry.LastValuesFiles = r.overrides.Values
		bundle, installs, err := r.renderEntry(entry)
		r.addRevisions(entry.component(), installs)
		faults = append(faults, r.recordFetchError(err))
		stages[len(stages)-1] = append(stages[len(stages)-1], bundle)
		for _, install := range installs {
			step.Installs = append(step.Installs, install)
			stages = append(stages, nil)
		}
	}
	if err := errors.Join(faults...); err != nil {
		return scenario.Step{}, err
	}
	for i, stage := range stages {
		objects, err := manifest.Combine(stage...)
		switch {
		case err != nil:
			return scenario.Step{}, err
		case i == 0:
			step.Deploy = objects
		default:
			step.Installs[i-1].Then = objects
		}
	}
	if err := checkInstalls(step); err != nil || r.resolved.Profile.OpenShift == nil {
		return step, err
	}
	return step, checkForOpenShift(step.Objects())
}

// renderEntry returns an entry's objects, or else what it installs.
func (r *resolver) renderEntry(entry deploySource) (manifest.Bundle, []scenario.Install, error) {
	parts, err := entry.read(r.files, r.overrides.Fetch)
	if err != nil {
		return manifest.Bundle{}, nil, err
	}
	parts.Namespace = cmp.Or(parts.Namespace, entry.Namespace.Value, r.overrides.Namespace)
	if len(parts.Charts) > 0 {
		installs, err := r.preview(entry, parts.Charts, parts.Namespace)
		return manifest.Bundle{}, installs, err
	}
	patches, err := entry.readPatches()
	for i := 0; err == nil && i < len(patches); i++ {
		parts.Objects, err = patches[i].Apply(parts.Objects)
		err = entry.Patches[i].Position.Wrap(err)
	}
	if err != nil || parts.Server == "" {
		return parts.Bundle, nil, err
	}
	imported := &scenario.Import{Version: parts.Server, Origin: parts.Objects[0].Origin, Patches: patches}
	return manifest.Bundle{}, []scenario.Install{{Import: imported, Preview: manifest.Place(parts.Objects, parts.Namespace)}}, nil
}

func (d deploySource) read(files files, fetch component.Fetcher) (parts component.Parts, err error) {
	if err := d.check(); err != nil {
		return parts, err
	}
	switch {
	case d.Component.IsSet():
		return product.Resolve(component.Request{
			Name: d.Component, Version: d.Version, Namespace: d.Namespace, Values: d.Values, Fetch: fetch, Read: files.read,
		})
	case d.Chart.IsSet():
		parts.Charts = make([]chart.Release, 1)
		parts.Charts[0], err = d.readChart(files, fetch)
	case d.Kustomize.IsSet():
		parts.Objects, err = d.readKustomization(files)
	default:
		parts.Objects, err = d.readManifests(files)
		err = wrapMissingFile(d.Manifest, err)
	}
	return parts, err
}

// check refuses an entry that does not have exactly one source, or that has a key which its source would ignore.
func (d deploySource) check() error {
	var sources []string
	for i, source := range []yamlfile.String{d.Manifest, d.Component, d.Chart, d.Kustomize} {
		if source.IsSet() {
			sources = append(sources, []string{"manifest", "component", "chart", "kustomization"}[i])
		}
	}
	switch {
	case len(sources) == 0:
		return d.Position.Errorf("this entry has no manifest, chart, kustomize or component; add one, or give it the name of the scenario's entry that it changes")
	case len(sources) > 1:
		return d.Position.Errorf("this entry has both a %s and a %s; make it two entries", sources[0], sources[1])
	case !d.Chart.IsSet() && (d.Repo.IsSet() || d.Release.IsSet() || len(d.ValuesFiles) > 0):
		return d.Position.Errorf("only a chart has repo, release and valuesFiles; remove them")
	case !d.Chart.IsSet() && !d.Component.IsSet() && (d.Version.IsSet() || d.Values.IsSet()):
		return cmp.Or(d.Version.Position, d.Values.Position).Errorf("a %s has no version or values; remove them", sources[0])
	// The error does not quote the URL, since the URL of Rancher's import manifest is a secret.
	case weburl.Is(d.Manifest.Value):
		return d.Manifest.Errorf("a manifest is a file; download it or, for Rancher's, give its address to the component rancher-agent as values.manifest")
	case d.Namespace.IsSet():
		return d.Namespace.Wrap(manifest.ValidateNamespace(d.Namespace.Value))
	default:
		return nil
	}
}

func (d deploySource) readPatches() (patches []manifest.Patch, _ error) {
	for _, source := range d.Patches {
		patch, err := source.resolve()
		if err != nil {
			return nil, err
		}
		patches = append(patches, *patch)
	}
	return patches, nil
}

func (d deploySource) readKustomization(files files) ([]manifest.Object, error) {
	if files.embedded() {
		return nil, d.Kustomize.Errorf("a kustomization must be on the disk, and this scenario is not")
	}
	dir := d.Kustomize.Resolve(d.Kustomize.Value)
	objects, err := kustomize.Build(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, wrapMissingFile(d.Kustomize, err)
	}
	for i := range objects {
		objects[i].Origin = d.Kustomize.String() + " (a kustomization)"
		objects[i].File = dir
	}
	return objects, d.Kustomize.Wrap(err)
}

func (d deploySource) readManifests(files files) (objects []manifest.Object, err error) {
	paths := []string{d.Manifest.Resolve(d.Manifest.Value)}
	if folder := paths[0]; files.isDir(folder) {
		paths = files.listManifests(folder)
		if len(paths) == 0 {
			return nil, d.Manifest.Errorf("the folder %s holds no objects; put .yaml or .json files in it", folder)
		}
	}
	for _, path := range paths {
		data, err := files.read(path)
		if err != nil {
			return nil, err
		}
		found, err := manifest.Read(path, data)
		if errors.Is(err, manifest.ErrNoObjects) {
			return nil, d.Manifest.Wrap(err)
		}
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// checkForOpenShift refuses a malformed SCC or range before a cluster is started.
func checkForOpenShift(objects []manifest.Object) error {
	var faults []error
	for _, object := range objects {
		var err error
		switch kind := object.GroupKind(); {
		case kind.Group == scc.Group && kind.Kind == scc.Kind:
			var encoded []byte
			if encoded, err = object.Body.MarshalJSON(); err == nil {
				_, err = scc.Parse(encoded)
			}
		case object.Role() == manifest.Namespace:
			_, err = scc.ReadRanges(scc.Annotate(object.Body.GetAnnotations(), 0))
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %s: %w", object.Origin, object.ID(), err))
		}
	}
	return errors.Join(faults...)
}
