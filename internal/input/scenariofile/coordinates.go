package scenariofile

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/framework/scenario"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/chart"
	"github.com/gauntlet-e2e/gauntlet/internal/product"
)

// Coordinates returns where a case would start, without reading a file that it names.
func (d Definition) Coordinates(overrides Overrides) Coordinates {
	// Resolve reports a fault in these.
	var request profile.Request
	_ = d.source.Cluster.readVersions(&request)
	d.source.Cluster.overrideVersions(&request, overrides)
	at := Coordinates{Kubernetes: request.Kubernetes, Profiles: overrides.Profiles}
	for _, name := range d.source.Cluster.Profile {
		if len(overrides.Profiles) == 0 {
			at.Profiles = append(at.Profiles, profile.Name(name.Value))
		}
	}
	if len(at.Profiles) == 0 && !d.source.Cluster.AdmissionConfig.IsSet() && !d.source.Cluster.RKE2.Config.IsSet() {
		at.Profiles = []profile.Name{profile.Restricted}
	}
	for _, first := range d.components() {
		first.Version = cmp.Or(overrides.Components[first.Name], first.Version)
		at.Components = append(at.Components, first)
	}
	return at
}

// components has each at the version with which the case first deploys it.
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

// component also stands for a chart that has versions, by the entry's name or else its own.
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

// withVersion overrides the version that a case starts with, and leaves one that a step upgrades to.
func (r *resolver) withVersion(entry deploySource) deploySource {
	own := entry.component()
	if version := r.overrides.Components[own.Name]; version != "" && slices.Contains(r.definition.components(), own) {
		entry.Version = yamlfile.String{Position: entry.Position, Value: version}
		own.Version = version
	}
	for i := range r.at.Components {
		if r.at.Components[i].Name == own.Name {
			r.at.Components[i] = own
		}
	}
	return entry
}

// Text is the case as it was written, with what it inherits.
func (d Definition) Text() ([]byte, error) {
	return json.Marshal(d.node)
}

// Checksum stands for all that the case is run with, wherever its files lie.
func Checksum(c scenario.Case) (string, error) {
	// This is a deep copy.
	var bare scenario.Case
	encoded, err := json.Marshal(c)
	if err = errors.Join(err, json.Unmarshal(encoded, &bare)); err != nil {
		return "", err
	}
	bare.Selector = ""
	for i, gap := range bare.Gaps {
		bare.Gaps[i] = result.Gap{Object: path.Base(gap.Object)}
	}
	for i := range bare.AcceptUnchecked {
		bare.AcceptUnchecked[i].Dir = ""
	}
	lists := [][]manifest.Object{bare.Profile.Policies}
	for _, step := range bare.Steps {
		lists = append(lists, step.Deploy)
		if step.Reconfigure != nil {
			lists = append(lists, step.Reconfigure.Policies)
		}
		for i := range step.Installs {
			install := &step.Installs[i]
			// A chart may render a new key each time.
			lists = append(lists, install.Then)
			install.Preview = nil
			if install.Chart != nil {
				install.Chart.Origin = ""
				install.Chart.Path = ""
			} else {
				install.Import.Origin = ""
			}
		}
	}
	for _, objects := range lists {
		for i := range objects {
			objects[i].Origin = ""
			objects[i].File = ""
			objects[i].Exported = false
		}
	}
	encoded, err = json.Marshal(bare)
	return fmt.Sprintf("%x", sha256.Sum256(encoded)), err
}

// Both parts become part of a folder's name.
var componentPattern = regexp.MustCompile(`^([\w.-]{1,60})=v?(\d[\w.+-]{0,40})$`)

// ParseComponent reads NAME=VERSION.
func ParseComponent(text string) (name, version string, _ error) {
	match := componentPattern.FindStringSubmatch(text)
	if match == nil {
		return "", "", fmt.Errorf("%q is not a component at a version; write it like fleet-agent=0.10.2", text)
	}
	return match[1], match[2], nil
}
