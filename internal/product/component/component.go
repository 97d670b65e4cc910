// Package component defines a component: a part of a product that a scenario can deploy by name.
package component

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/weburl"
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
	Fetch Fetcher
	// Read gets a file that the values name.
	Read func(path string) ([]byte, error)
}

// Fetcher gets upstream files. A nil one has none.
type Fetcher func(asset.File) ([]byte, error)

// Get returns a file's content. Every error is a FetchError.
func (f Fetcher) Get(file asset.File) ([]byte, error) {
	if f == nil {
		return nil, FetchError{fmt.Errorf("%s is %w", cmp.Or(file.MirrorPath, weburl.Redacted(file.URL)), asset.ErrUnavailable)}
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
	// Server is set to a version if the import manifest from a server of that version is to replace the objects.
	Server string
}

// FetchError means that the request was valid, but its manifest could not be fetched.
type FetchError struct{ Cause error }

func (e FetchError) Error() string {
	return e.Cause.Error()
}

func (e FetchError) Unwrap() error {
	return e.Cause
}

// Definition describes one component.
type Definition struct {
	Name string
	// A manifest that gauntlet renders itself covers Oldest to the last patch release of Newest, because it would prove
	// nothing about any other release. With Upstream, the manifest is the product's own, and any release is allowed.
	Oldest, Newest release.Version
	Upstream       bool
	Namespace      string
	// Exactly one of Render and Install is set.
	Render  func(Target) ([]manifest.Object, error)
	Install func(Target) ([]chart.Release, error)
	// WantsServer, if set, reports whether the values ask for the manifest that the product's own server writes.
	WantsServer func(Target) bool
}

// Target is a request with its defaults filled in.
type Target struct {
	Request
	Version release.Version
	// Tag is the version as upstream tags it, with any suffix: "v3.1.0-rc.1".
	Tag       string
	Namespace string
}

var prereleasePattern = regexp.MustCompile(`-(?:alpha|beta|rc)\.?\d+$`)

// Target fills in the defaults of a request, and checks its version.
func (d Definition) Target(request Request) (Target, error) {
	text := cmp.Or(request.Version.Value, d.Newest.String())
	suffix := prereleasePattern.FindString(text)
	version, err := release.Parse(text[:len(text)-len(suffix)])
	if err != nil {
		return Target{}, request.Version.Wrap(err)
	}
	if !d.Upstream && (suffix != "" || version.Compare(d.Oldest) < 0 || version.AtLeast(d.Newest.Major, d.Newest.Minor+1, 0)) {
		return Target{}, request.Version.Errorf("%s %s is not known; use %s to %s, or deploy its real manifest",
			d.Name, version.String()+suffix, d.Oldest, d.Newest)
	}
	return Target{Request: request, Version: version, Tag: version.Tag() + suffix, Namespace: cmp.Or(request.Namespace.Value, d.Namespace)}, nil
}

// Image is what a stand-in must know of a product's image.
type Image struct {
	User string
	// A stand-in has no server to talk to. Without one, the real program exits with 1 in the container FailsIn, and never ends in the
	// init container WaitsIn.
	FailsIn, WaitsIn string
}
