// Package kustomize builds a kustomization from files on this machine.
package kustomize

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/internal/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/framework/limit"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Build does as kubectl kustomize. The path is a folder, or its kustomization file.
func Build(dir string) ([]manifest.Object, error) {
	objects, _, err := Trace(dir)
	return objects, err
}

// Trace is Build, and also returns the text of each YAML file that went into it.
func Trace(dir string) (_ []manifest.Object, read map[string]string, _ error) {
	if IsKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, nil, err
	}
	disk := &checkedDisk{FileSystem: filesys.MakeFsOnDisk(), read: map[string]string{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err = cmp.Or(disk.fault, err); err != nil {
		return nil, nil, err
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, nil, err
	}
	objects, err := manifest.Read("what "+dir+" builds", text)
	return objects, disk.read, err
}

// IsKustomization goes by the name of a file.
func IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// checkedDisk looks at each file before Kustomize does, which would download whatever is no path on the disk.
type checkedDisk struct {
	filesys.FileSystem
	// fault is kept, since Kustomize takes any error for a file that is not there.
	fault error
	read  map[string]string
}

func (d *checkedDisk) ReadFile(path string) ([]byte, error) {
	data, err := limit.ReadFile(path)
	// Kustomize writes every alias out, whatever the file is named.
	documents, parseErr := yamlfile.DocumentsWithRepeats(path, data)
	if errors.Is(parseErr, limit.ErrExceeded) {
		err = parseErr
	}
	if errors.Is(err, limit.ErrExceeded) {
		d.fault = cmp.Or(d.fault, err)
		return nil, err
	}
	if extension := strings.ToLower(filepath.Ext(path)); err != nil || !IsKustomization(path) && extension != ".yaml" && extension != ".yml" {
		return data, err
	}
	text, err := yamlfile.Text(path, data)
	if err == nil {
		err = checkReferences(path, text, IsKustomization(path))
	}
	d.fault, d.read[path] = cmp.Or(d.fault, err), text
	// Kustomize reads only the first document, even if that is empty.
	if err == nil && IsKustomization(path) && len(documents) == 1 {
		return documents[0].JSON()
	}
	return []byte(text), err
}

// checkReferences looks at a kustomization, or at the settings of the built-in plugins.
func checkReferences(path, text string, isKustomization bool) error {
	documents, err := yamlfile.Documents(path, []byte(text))
	if !isKustomization {
		// It may be any text that a generator packs.
		err = nil
	}
	faults := []error{err}
	for _, document := range documents {
		if isKustomization || document.Get("apiVersion").Value == "builtin" {
			faults = append(faults, checkNode(document.Node, ""))
		}
	}
	return errors.Join(faults...)
}

// checkNode is given the key that the node is under.
func checkNode(node yamlfile.Node, key string) error {
	const advice = "check the path, or copy what is remote with `kustomize localize`"
	var faults []error
	for _, item := range node.Items {
		faults = append(faults, checkNode(item, key))
	}
	for _, field := range node.Fields {
		faults = append(faults, checkNode(field.Value, field.Key))
	}
	switch {
	case node.Kind != yamlfile.Scalar:
	case slices.Contains([]string{"resources", "bases", "components", "generators", "transformers", "validators"}, key):
		if strings.Contains(node.Value, "apiVersion") {
			return checkReferences(node.File, node.Value, false)
		}
		if _, err := os.Stat(node.Resolve(node.Value)); err != nil || remotePattern.MatchString(node.Value) {
			return node.Errorf("%s is not on this machine; %s", asset.Redacted(node.Value), advice)
		}
	case slices.Contains([]string{"path", "paths", "files", "env", "envs", "crds", "configurations", "patchesStrategicMerge", "patches"}, key):
		if remotePattern.MatchString(node.Value) {
			return node.Errorf("%s is not on this machine; %s", asset.Redacted(node.Value), advice)
		}
	}
	return errors.Join(faults...)
}

var remotePattern = regexp.MustCompile(`(?i)^(?:[^=\s]*=)?(?:https?://|ssh://|git::|git@|github\.com[/:])`)
