package matrix

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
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
	values, valuesErr := filesAxis("values", b.Values, func(cell *Cell, files []yamlfile.String) { cell.overrides.Values = files })
	values.isForCharts = true
	policies, policiesErr := filesAxis("policies", b.Policies, func(cell *Cell, files []yamlfile.String) { cell.overrides.Policies = files })
	axes := slices.Concat([]axis{versions, profiles, providers}, components, []axis{values, policies})
	axes = slices.DeleteFunc(axes, func(one axis) bool { return len(one.choices) == 0 })
	return axes, errors.Join(versionsErr, profilesErr, componentsErr, valuesErr, policiesErr)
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

// entriesOf takes a single value as a list of one.
func entriesOf(node yamlfile.Node) []yamlfile.Node {
	if node.IsSet() && node.Kind != yamlfile.List {
		return []yamlfile.Node{node}
	}
	return node.Items
}

// setProfiles takes a release of OpenShift off the axis of Kubernetes, which is the only one before it, since it has its own version.
func (c *Cell) setProfiles(names []profile.Name) {
	c.overrides.Profiles = names
	if profile.KubernetesOf(names) != "" {
		c.overrides.Kubernetes = release.Version{}
		c.overrides.RKE2 = release.RKE2{}
		c.overrides.AnyPatch = false
		c.variant = nil
	}
}

// unsafePattern finds what an id cannot hold, since it becomes the name of a folder.
var unsafePattern = regexp.MustCompile(`[^\pL\pN._-]+`)

// filesAxis reads an axis whose entries are paths, or lists of paths. An empty list stands for no file.
func filesAxis(key string, node yamlfile.Node, set func(*Cell, []yamlfile.String)) (files axis, _ error) {
	const maxLabel = 80
	for _, entry := range entriesOf(node) {
		paths, err := yamlfile.Decode[[]yamlfile.String](entry)
		if err != nil || entry.IsBlank() {
			return axis{}, entry.Errorf("an entry of %s is a path, a list of paths that are combined, or [] for none", key)
		}
		names := make([]string, len(paths))
		for i, one := range paths {
			// The error does not quote an address, which may have a password.
			if strings.Contains(one.Value, "://") {
				return axis{}, one.Errorf("%s must be on this machine; download them, and name the path", key)
			}
			names[i] = strings.TrimLeft(unsafePattern.ReplaceAllString(path.Clean(one.Value), "_"), "._")
		}
		label := strings.Join(names, "+")
		if len(label) > maxLabel {
			label = fmt.Sprintf("%.8x", sha256.Sum256([]byte(label)))
		}
		if len(paths) > 0 {
			label = key + "=" + label
		}
		files.choices = append(files.choices, choice{label, func(cell *Cell) { set(cell, paths) }})
	}
	return files, nil
}

func (b block) profileAxis() (profiles axis, _ error) {
	usesVersions := !b.Profiles.IsSet() || len(b.Kubernetes) == 0
	for _, entry := range entriesOf(b.Profiles) {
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
		shipped := profile.KubernetesOf(names)
		usesVersions = usesVersions || shipped == "" || slices.Equal(yamlfile.Values(b.Kubernetes), []string{shipped})
		label := strings.Join(sorted.Set(yamlfile.Values(texts)), "+")
		profiles.choices = append(profiles.choices, choice{label, func(cell *Cell) { cell.setProfiles(names) }})
	}
	if !usesVersions {
		return axis{}, b.Kubernetes[0].Errorf("no cell would have these versions, since a release of OpenShift has its own; remove them, or name the profile openshift-4")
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
