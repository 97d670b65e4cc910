package rke2config

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/rules/admission"
)

// Dir is where a node has RKE2's configuration.
const Dir = "/etc/rancher/rke2"

// copiesOf lists the paths in the configuration's folder where the user may keep a copy of a node's file.
func copiesOf(onNode, dir string) []string {
	return []string{filepath.Join(dir, strings.TrimPrefix(onNode, Dir+"/")), filepath.Join(dir, path.Base(onNode))}
}

// ReadAdmissionFile returns the admission file that the configuration names, or nil. It prefers a copy beside the
// configuration, because the named path is one on the user's nodes.
func (c *Config) ReadAdmissionFile(read func(string) ([]byte, error)) (*admission.File, error) {
	named, setting := c.AdmissionFile()
	if named == "" {
		return nil, nil
	}
	dir := setting.configDir()
	for _, file := range append(copiesOf(named, dir), setting.at.Resolve(named)) {
		if _, err := read(file); !errors.Is(err, fs.ErrNotExist) {
			return admission.ReadFile(file, read)
		}
	}
	return nil, setting.at.Errorf("there is no file %s; put a copy of it in %s", named, dir)
}

// configDir is the folder of the main file, also for a setting from a drop-in.
func (s Setting) configDir() string {
	dir := filepath.Dir(s.at.File)
	if strings.HasSuffix(dir, ".d") {
		return filepath.Dir(dir)
	}
	return dir
}

// AttachFiles fills Files with the files that the settings name, where it finds copies beside the configuration.
func (c *Config) AttachFiles(read func(string) ([]byte, error)) {
	c.Files = map[string][]byte{}
	for _, setting := range c.Settings {
		if setting.IsAboutOneHost() {
			continue
		}
		// RKE2 reads this one without being told to.
		for _, value := range append(slices.Clone(setting.Values), Dir+"/registries.yaml") {
			onNode := value[strings.LastIndex(value, "=")+1:]
			if !strings.HasPrefix(onNode, "/etc/") || path.Clean(onNode) != onNode {
				continue
			}
			for _, file := range copiesOf(onNode, setting.configDir()) {
				if content, err := read(file); err == nil && c.Files[onNode] == nil {
					c.Files[onNode] = content
				}
			}
		}
	}
}
