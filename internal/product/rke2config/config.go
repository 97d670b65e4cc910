// Package rke2config reads RKE2's config.yaml as RKE2 does, and knows which keys and profiles each release accepts.
package rke2config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

// Config is RKE2's config.yaml with its drop-ins merged.
type Config struct {
	Settings []Setting `json:"settings"`
	// Files are those that the settings name, by their path on a node.
	Files map[string][]byte `json:"files,omitempty"`
}

// Setting is a key and its values, each as the text of the flag that RKE2 makes of it.
type Setting struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`

	at yamlfile.Position
}

// Origin is the file and line that last set the key.
func (s Setting) Origin() string {
	return s.at.String()
}

// FileSource reads the disk, or another tree of files.
type FileSource struct {
	Read func(string) ([]byte, error)
	List func(string) ([]fs.DirEntry, error)
}

// Read reads a file and then the drop-ins in FILE.d, as RKE2 does. Either may be absent, but not both.
func Read(file string, source FileSource) (*Config, error) {
	entries, err := source.List(file + ".d")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	paths := []string{file}
	for _, entry := range entries {
		if suffix := strings.ToLower(filepath.Ext(entry.Name())); !entry.IsDir() && (suffix == ".yaml" || suffix == ".yml") {
			paths = append(paths, filepath.Join(file+".d", entry.Name()))
		}
	}
	config := &Config{}
	for _, path := range paths {
		data, err := source.Read(path)
		if path == file && len(paths) > 1 && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = config.mergeFile(path, data)
		}
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

func (c *Config) mergeFile(path string, data []byte) error {
	documents, err := yamlfile.DocumentsWithRepeats(path, data)
	if err != nil || len(documents) == 0 {
		return err
	}
	if len(documents) > 1 {
		return documents[1].Errorf("RKE2 reads only a file's first document; remove the --- above this line")
	}
	return c.Merge(documents[0].Node)
}

// Merge applies a mapping to the settings. A key replaces the earlier value, and a key that ends in + appends to it.
func (c *Config) Merge(mapping yamlfile.Node) error {
	if mapping.Kind != yamlfile.Mapping {
		return mapping.Errorf("RKE2's configuration must be a mapping, such as profile: cis")
	}
	for _, field := range mapping.Fields {
		key, adds := strings.CutSuffix(field.Key, "+")
		values, err := flagValues(field)
		if err != nil {
			return err
		}
		if adds {
			values = slices.Concat(c.Setting(key).Values, values)
		}
		c.Settings = slices.DeleteFunc(c.Settings, func(other Setting) bool { return other.Key == key })
		c.Settings = append(c.Settings, Setting{Key: key, Values: values, at: field.Position})
	}
	slices.SortFunc(c.Settings, func(a, b Setting) int { return strings.Compare(a.Key, b.Key) })
	return nil
}

// flagValues reads values as YAML 1.1, as RKE2 does: yes is true, and 0644 is 420.
func flagValues(field yamlfile.Field) ([]string, error) {
	items := field.Value.Items
	if field.Value.Kind != yamlfile.List {
		items = []yamlfile.Node{field.Value}
	}
	values := make([]string, len(items))
	for i, item := range items {
		if item.Kind == yamlfile.Mapping || item.Kind == yamlfile.List {
			return nil, item.Errorf("%s takes text or a list of texts, not %s; write an argument like name=value", field.Key, item.Kind)
		}
		values[i] = item.Value
		if typed, err := item.MarshalJSON(); err == nil && item.IsSet() && typed[0] != '"' {
			values[i] = string(typed)
		}
	}
	return values, nil
}

// Setting returns a key's setting, which has no values if the key is absent. The configuration may be nil.
func (c *Config) Setting(key string) Setting {
	if c != nil {
		for _, setting := range c.Settings {
			if setting.Key == key {
				return setting
			}
		}
	}
	return Setting{Key: key}
}

// Value returns the last value, which is the one that RKE2 uses for a key that takes only one.
func (s Setting) Value() string {
	if len(s.Values) == 0 {
		return ""
	}
	return s.Values[len(s.Values)-1]
}

// Is reports whether the key is explicitly set to that boolean.
func (s Setting) Is(on bool) bool {
	value, err := strconv.ParseBool(s.Value())
	return err == nil && value == on
}

// APIServerArguments are the flags in kube-apiserver-arg.
func (c *Config) APIServerArguments() map[string]string {
	flags := map[string]string{}
	for _, argument := range c.Setting(APIServerArgumentKey).Values {
		name, value, hasValue := strings.Cut(strings.TrimLeft(argument, "-"), "=")
		flags[name] = value
		if !hasValue {
			flags[name] = "true"
		}
	}
	return flags
}

// AdmissionFile returns the path on a node of the admission file, or "", and the setting that names it.
func (c *Config) AdmissionFile() (string, Setting) {
	if path := c.APIServerArguments()[AdmissionFlag]; path != "" {
		return path, c.Setting(APIServerArgumentKey)
	}
	return c.Setting(AdmissionKey).Value(), c.Setting(AdmissionKey)
}

// AsksForCIS reports whether the key profile asks for CIS hardening, even by a name that the release may refuse.
func (c *Config) AsksForCIS() bool {
	name := c.Setting("profile").Value()
	return name != "" && name != "etcd"
}
