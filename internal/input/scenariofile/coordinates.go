package scenariofile

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// Coordinates are the versions and profiles that can differ between runs of one case.
type Coordinates struct {
	Kubernetes release.Version
	Profiles   []profile.Name
	Components []result.Component
}

func (c Coordinates) String() string {
	parts := []string{fmt.Sprintf("Kubernetes %s with %s", c.Kubernetes, c.Profiles)}
	for _, component := range c.Components {
		parts = append(parts, component.Name+" "+component.Version)
	}
	return strings.Join(parts, ", ")
}

// Coordinates returns the versions and profiles that a case starts with. It reads none of the files that the case names.
func (d Definition) Coordinates(overrides Overrides) Coordinates {
	// Errors are ignored here, because Resolve reports them.
	var request profile.Request
	_ = d.source.Cluster.readVersions(&request, overrides)
	d.source.Cluster.overrideVersions(&request, overrides)
	at := Coordinates{Kubernetes: request.Kubernetes, Profiles: overrides.Profiles}
	if len(overrides.Profiles) == 0 {
		at.Profiles = d.source.Cluster.profileNames()
	}
	if len(at.Profiles) == 0 && !d.source.Cluster.AdmissionConfig.IsSet() && !d.source.Cluster.RKE2.Config.IsSet() {
		at.Profiles = []profile.Name{profile.Restricted}
	}
	at.Profiles = slices.Clone(at.Profiles)
	for i, name := range at.Profiles {
		at.Profiles[i], _ = name.On(at.Kubernetes)
	}
	for _, first := range d.components() {
		first.Version = cmp.Or(overrides.Components[first.Name], first.Version)
		at.Components = append(at.Components, first)
	}
	return at
}

// components returns each component at the version with which the case first deploys it.
func (d Definition) components() (found []result.Component) {
	entries := slices.Clone(d.source.Deploy)
	for _, step := range d.source.Steps {
		entries = append(entries, step.Deploy...)
	}
	for _, entry := range entries {
		if one := entry.component(); one.Name != "" && !slices.ContainsFunc(found, func(other result.Component) bool { return other.Name == one.Name }) {
			found = append(found, one)
		}
	}
	return found
}

// component returns the component that an entry deploys, if any. A chart from a repository counts as one, by the entry's name or its own.
func (d deploySource) component() result.Component {
	version := strings.TrimPrefix(d.Version.Value, "v")
	switch {
	case d.Component.IsSet():
		return result.Component{Name: d.Component.Value, Version: cmp.Or(version, product.Newest(d.Component.Value))}
	case chart.Source{Chart: d.Chart.Value, Repository: d.Repo.Value}.HasVersions():
		return result.Component{Name: cmp.Or(d.Name.Value, path.Base(d.Chart.Value)), Version: version}
	default:
		return result.Component{}
	}
}

// withVersion overrides the version that a component starts with, but not one that a step upgrades to. It also updates r.at.
func (r *resolver) withVersion(entry deploySource) deploySource {
	own := entry.component()
	if version := r.overrides.Components[own.Name]; version != "" && slices.Contains(r.definition.components(), own) {
		entry.Version = yamlfile.String{Position: entry.Position, Value: version}
		own.Version = version
	}
	r.at.setVersion(own)
	return entry
}

func (c *Coordinates) setVersion(component result.Component) {
	for i := range c.Components {
		if c.Components[i].Name == component.Name {
			c.Components[i] = component
		}
	}
}

// componentPattern is strict because the name and the version become part of a folder's name.
var componentPattern = regexp.MustCompile(`^([\w.-]{1,60})=v?(\d[\w.+-]{0,40})$`)

// ParseComponent reads NAME=VERSION.
func ParseComponent(text string) (name, version string, _ error) {
	match := componentPattern.FindStringSubmatch(text)
	if match == nil {
		return "", "", fmt.Errorf("%q is not a component at a version; write it like fleet-agent=0.10.2", text)
	}
	return match[1], match[2], nil
}
