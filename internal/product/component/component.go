// Package component gives the manifests of known programs, by version.
package component

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/suggest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
)

// Request is a deploy entry that names a component.
type Request struct {
	Name yamlfile.String
	// Version defaults to the newest known release, and Namespace to the one that the component is installed in.
	Version, Namespace yamlfile.String
	Values             yamlfile.Node
	// Fetch gets an upstream manifest. Without it, none is available.
	Fetch func(asset.File) ([]byte, error)
	// Read gets a file that the values name.
	Read func(path string) ([]byte, error)
}

// Fetcher gets upstream files. A nil one has none.
type Fetcher func(asset.File) ([]byte, error)

// Get fails with a FetchError.
func (f Fetcher) Get(file asset.File) ([]byte, error) {
	if f == nil {
		return nil, FetchError{fmt.Errorf("%s is %w", cmp.Or(file.MirrorPath, asset.Redacted(file.URL)), asset.ErrUnavailable)}
	}
	data, err := f(file)
	if err != nil {
		return nil, FetchError{err}
	}
	return data, nil
}

// Parts are what a component is made of.
type Parts struct {
	manifest.Bundle
	// Charts are installed in order.
	Charts []chart.Release
	// RancherServer is the version of the server whose import manifest is to take the place of the objects, if one is.
	RancherServer string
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
	// A component has one of these two.
	render  func(target) ([]manifest.Object, error)
	install func(target) ([]chart.Release, error)
}

// target is a request with its defaults filled in.
type target struct {
	Request
	Version release.Version
	// Tag is the version as upstream tags it, with any suffix: "v3.1.0-rc.1".
	Tag       string
	Namespace string
	Fetch     Fetcher
}

func definitions() []definition {
	return []definition{fleet(), fleetAgent(), gatekeeper(), rancherAgent()}
}

// Names lists the components.
func Names() []string {
	var names []string
	for _, definition := range definitions() {
		names = append(names, definition.name)
	}
	return names
}

// Newest returns the version that a component has by default, or "" if there is no such component.
func Newest(name string) string {
	if index := slices.Index(Names(), name); index >= 0 {
		return definitions()[index].newest.String()
	}
	return ""
}

// Render returns the objects of a component that is no chart.
func Render(request Request) (manifest.Bundle, error) {
	parts, err := Resolve(request)
	if len(parts.Charts) > 0 {
		return manifest.Bundle{}, request.Name.Errorf("%s is made of charts, and has no manifest", request.Name.Value)
	}
	return parts.Bundle, err
}

// Resolve returns a component's parts.
func Resolve(request Request) (parts Parts, err error) {
	index := slices.Index(Names(), request.Name.Value)
	if index < 0 {
		return Parts{}, request.Name.Wrap(suggest.Unknown("component", request.Name.Value, Names()))
	}
	definition := definitions()[index]
	target, err := definition.target(request)
	if err != nil {
		return Parts{}, err
	}
	if parts.Namespace = target.Namespace; definition.install != nil {
		parts.Charts, err = definition.install(target)
	} else {
		parts.Objects, err = definition.render(target)
	}
	origin := request.Name.String() + " (" + definition.name + " " + target.Tag + ")"
	for i := range parts.Objects {
		parts.Objects[i].Component, parts.Objects[i].Origin = definition.name, origin
	}
	for i := range parts.Charts {
		parts.Charts[i].Component, parts.Charts[i].Origin = definition.name, origin
	}
	if definition.name == RancherAgent && asksForServer(target) {
		parts.RancherServer = target.Tag
	}
	return parts, err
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
	return target{Request: request, Version: version, Tag: version.Tag() + suffix, Namespace: cmp.Or(request.Namespace.Value, d.namespace), Fetch: request.Fetch}, nil
}
