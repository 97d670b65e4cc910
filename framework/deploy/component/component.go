// Package component gives the manifests of known programs, by version.
package component

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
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
	// Fetch gets an upstream manifest. Without it, none is available.
	Fetch func(asset.File) ([]byte, error)
}

// FetchError is the error of a sound request whose manifest could not be had.
type FetchError struct{ error }

func (e FetchError) Unwrap() error {
	return e.error
}

// definition describes one component.
type definition struct {
	name string
	// A manifest that is written here covers oldest to the end of newest's series, since one made up for another
	// release would prove nothing about it. An upstream manifest can be of any release.
	oldest, newest release.Version
	upstream       bool
	namespace      string
	render         func(target) ([]manifest.Object, error)
}

// target is a request with its defaults filled in.
type target struct {
	Request
	Version release.Version
	// Tag is the version as upstream tags it, with any suffix: "v3.1.0-rc.1".
	Tag       string
	Namespace string
}

func definitions() []definition {
	return []definition{fleetAgent(), gatekeeper(), rancherAgent()}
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
	target, err := definition.target(request)
	if err != nil {
		return manifest.Bundle{}, err
	}
	objects, err := definition.render(target)
	for i := range objects {
		objects[i].Component = definition.name
		objects[i].Origin = request.Name.String() + " (" + definition.name + " " + target.Tag + ")"
	}
	return manifest.Bundle{Objects: objects, Namespace: target.Namespace}, err
}

var prereleasePattern = regexp.MustCompile(`-(?:alpha|beta|rc)\.?\d+$`)

func (d definition) target(request Request) (target, error) {
	text := cmp.Or(request.Version.Value, d.newest.String())
	suffix := prereleasePattern.FindString(text)
	version, err := release.Parse(text[:len(text)-len(suffix)])
	if err != nil {
		return target{}, request.Version.Wrap(err)
	}
	if !d.upstream && (suffix != "" || version.Compare(d.oldest) < 0 || version.AtLeast(d.newest.Major, d.newest.Minor+1, 0)) {
		return target{}, request.Version.Errorf("%s %s is not known; use %s to %s, or deploy its real manifest",
			d.name, version.String()+suffix, d.oldest, d.newest)
	}
	return target{Request: request, Version: version, Tag: version.Tag() + suffix, Namespace: cmp.Or(request.Namespace.Value, d.namespace)}, nil
}
