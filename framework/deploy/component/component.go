// Package component renders the manifests of known programs, by version.
package component

import (
	"cmp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/internal/suggest"
	"github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

// Request is a deploy entry that names a component.
type Request struct {
	Name yamlfile.String
	// Version defaults to the newest known release, and Namespace to the one that the component is installed in.
	Version, Namespace yamlfile.String
	Values             yamlfile.Node
}

// definition describes one component. Only releases from oldest to the end of newest's series are rendered, since a
// manifest made up for another would prove nothing about it.
type definition struct {
	name           string
	oldest, newest release.Version
	namespace      string
	render         func(target) ([]manifest.Object, error)
}

// target is what a component is rendered for.
type target struct {
	Version   release.Version
	Namespace string
	values    yamlfile.Node
}

func definitions() []definition {
	return []definition{fleetAgent(), rancherAgent()}
}

// Names lists the components.
func Names() []string {
	var names []string
	for _, definition := range definitions() {
		names = append(names, definition.name)
	}
	return names
}

// Render returns a component's objects.
func Render(request Request) (manifest.Bundle, error) {
	index := slices.Index(Names(), request.Name.Value)
	if index < 0 {
		return manifest.Bundle{}, request.Name.Wrap(suggest.Unknown("component", request.Name.Value, Names()))
	}
	definition := definitions()[index]
	version, err := definition.version(request.Version)
	if err != nil {
		return manifest.Bundle{}, err
	}
	namespace := cmp.Or(request.Namespace.Value, definition.namespace)
	objects, err := definition.render(target{Version: version, Namespace: namespace, values: request.Values})
	for i := range objects {
		objects[i].Origin = request.Name.String() + " (" + definition.name + " " + version.String() + ")"
	}
	return manifest.Bundle{Objects: objects, Namespace: namespace}, err
}

func (d definition) version(text yamlfile.String) (release.Version, error) {
	if !text.IsSet() {
		return d.newest, nil
	}
	version, err := release.Parse(text.Value)
	if err != nil {
		return release.Version{}, text.Wrap(err)
	}
	if version.Compare(d.oldest) < 0 || version.AtLeast(d.newest.Major, d.newest.Minor+1, 0) {
		return release.Version{}, text.Errorf("%s %s is not known; use %s to %s, or deploy its real manifest",
			d.name, version, d.oldest, d.newest)
	}
	return version, nil
}
