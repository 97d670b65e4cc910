package scenario

import (
	"cmp"
	"errors"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy/component"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// render returns the objects of all entries, each in its namespace.
func (r *resolver) render(entries []deploySource) ([]manifest.Object, error) {
	bundles := make([]manifest.Bundle, len(entries))
	faults := make([]error, len(entries))
	for i, entry := range entries {
		bundle, err := entry.render(r.files, r.overrides)
		if err == nil {
			bundle.Objects, err = entry.patch(bundle.Objects)
		}
		bundle.Namespace = cmp.Or(bundle.Namespace, r.overrides.Namespace)
		bundles[i], faults[i] = bundle, r.setAside(err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	objects, err := manifest.Combine(bundles...)
	if err == nil && r.resolved.Profile.OpenShift != nil {
		err = checkForOpenShift(objects)
	}
	return objects, err
}

func (d deploySource) render(files files, overrides Overrides) (manifest.Bundle, error) {
	if d.Namespace.IsSet() {
		if err := manifest.ValidateNamespace(d.Namespace.Value); err != nil {
			return manifest.Bundle{}, d.Namespace.Wrap(err)
		}
	}
	switch {
	case d.Manifest.IsSet() && d.Component.IsSet():
		return manifest.Bundle{}, d.Position.Errorf("this entry has both a manifest and a component; make it two entries")
	case d.Component.IsSet():
		return component.Render(component.Request{Name: d.Component, Version: d.Version, Namespace: d.Namespace, Values: d.Values, Fetch: overrides.Fetch})
	case !d.Manifest.IsSet():
		return manifest.Bundle{}, d.Position.Errorf("this entry has no manifest or component; add one, or give it the name of the scenario's entry that it changes")
	case d.Version.IsSet() || d.Values.IsSet():
		return manifest.Bundle{}, cmp.Or(d.Version.Position, d.Values.Position).Errorf("a manifest has no version or values; remove them")
	}
	objects, err := d.readManifests(files)
	return manifest.Bundle{Objects: objects, Namespace: d.Namespace.Value}, blameReference(d.Manifest, err)
}

func (d deploySource) patch(objects []manifest.Object) ([]manifest.Object, error) {
	for _, source := range d.Patches {
		patch, err := source.resolve()
		if err != nil {
			return nil, err
		}
		if objects, err = patch.Apply(objects); err != nil {
			return nil, source.Position.Wrap(err)
		}
	}
	return objects, nil
}

func (d deploySource) readManifests(files files) (objects []manifest.Object, err error) {
	paths := []string{d.Manifest.Resolve(d.Manifest.Value)}
	if folder := paths[0]; files.isDir(folder) {
		if paths, err = files.list(folder); err != nil {
			return nil, d.Manifest.Wrap(err)
		}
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
