package matrix

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/profile"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/scenariofile"
)

// axes returns the axes in the order of the labels in an ID, whatever their order in the file.
func (b block) axes() ([]axis, error) {
	versions, versionsErr := b.kubernetesAxis()
	profiles, profilesErr := b.profileAxis()
	components, componentsErr := b.componentAxes()
	var providers axis
	for _, name := range yamlfile.Values(b.Providers) {
		if name == autoProvider {
			name = ""
		}
		providers.choices = append(providers.choices, choice{name, func(cell *Cell) { cell.Provider = name }})
	}
	axes := slices.DeleteFunc(append([]axis{versions, profiles, providers}, components...), func(one axis) bool { return len(one.choices) == 0 })
	return axes, errors.Join(versionsErr, profilesErr, componentsErr)
}

// kubernetesAxis also takes releases of RKE2, each of which stands for its Kubernetes.
func (b block) kubernetesAxis() (versions axis, _ error) {
	for _, text := range b.Kubernetes {
		var chosen scenariofile.Overrides
		var err error
		if strings.Contains(text.Value, "rke2") {
			chosen.RKE2, err = release.ParseRKE2(text.Value)
		} else {
			chosen.Kubernetes, err = release.Kubernetes(text.Value)
		}
		if err != nil {
			return axis{}, text.Wrap(err)
		}
		versions.choices = append(versions.choices, choice{strings.TrimPrefix(text.Value, "v"), func(cell *Cell) {
			cell.overrides.Kubernetes = chosen.Kubernetes
			cell.overrides.RKE2 = chosen.RKE2
			cell.overrides.AnyPatch = !release.NamesPatch(text.Value)
		}})
	}
	return versions, nil
}

func (b block) profileAxis() (profiles axis, _ error) {
	entries := b.Profiles.Items
	if b.Profiles.IsSet() && b.Profiles.Kind != yamlfile.List {
		entries = []yamlfile.Node{b.Profiles}
	}
	for _, entry := range entries {
		texts, err := yamlfile.Decode[[]yamlfile.String](entry)
		if err != nil || len(texts) == 0 {
			return axis{}, entry.Errorf("an entry of profiles is a name, or a list of names that are combined")
		}
		names := make([]profile.Name, len(texts))
		for i, text := range texts {
			if names[i], err = profile.ParseName(text.Value); err != nil {
				return axis{}, text.Wrap(err)
			}
		}
		label := strings.Join(sorted.Set(yamlfile.Values(texts)), "+")
		profiles.choices = append(profiles.choices, choice{label, func(cell *Cell) { cell.overrides.Profiles = names }})
	}
	return profiles, nil
}

func (b block) componentAxes() (axes []axis, _ error) {
	if b.Components.IsSet() && b.Components.Kind != yamlfile.Mapping {
		return nil, b.Components.Errorf("components must be a mapping, such as {fleet-agent: [0.9.5, 0.10.2]}")
	}
	for _, field := range b.Components.Fields {
		texts, err := yamlfile.Decode[[]yamlfile.String](field.Value)
		if err != nil {
			return nil, err
		}
		versions := axis{component: field}
		for _, text := range texts {
			name, version, err := scenariofile.ParseComponent(field.Key + "=" + text.Value)
			if err != nil {
				return nil, text.Wrap(err)
			}
			versions.choices = append(versions.choices, choice{name + "=" + version, func(cell *Cell) {
				earlier := cell.overrides.Components
				cell.overrides.Components = map[string]string{name: version}
				maps.Copy(cell.overrides.Components, earlier)
			}})
		}
		axes = append(axes, versions)
	}
	slices.SortFunc(axes, func(a, b axis) int { return strings.Compare(a.component.Key, b.component.Key) })
	return axes, nil
}
