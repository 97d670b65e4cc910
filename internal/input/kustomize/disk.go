package kustomize

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/report/secret"
	"github.com/gauntlet-e2e/gauntlet/internal/run/outline"
)

// checkedDisk checks each file before Kustomize reads it, because Kustomize would download any reference that is not a local path.
type checkedDisk struct {
	filesys.FileSystem
	// fault keeps the first error, because Kustomize treats every error as a missing file.
	fault   error
	read    map[string]string
	secrets secret.Set
	values  outline.Values
}

func (d *checkedDisk) ReadFile(path string) ([]byte, error) {
	data, err := limit.ReadFile(path)
	if err != nil && !errors.Is(err, limit.ErrExceeded) {
		return nil, err
	}
	if err == nil {
		data, err = d.inspect(path, data)
	}
	d.fault = cmp.Or(d.fault, err)
	return data, err
}

// inspect checks a file and returns the bytes that Kustomize should see. Whatever its name, a file may be a plugin's settings or raw data
// for a generator.
func (d *checkedDisk) inspect(path string, data []byte) ([]byte, error) {
	documents, err := yamlfile.DocumentsWithRepeats(path, data)
	// Kustomize expands every alias, so it must not get a file that is over the limits.
	if errors.Is(err, limit.ErrExceeded) {
		return nil, err
	}
	for _, document := range documents {
		learnSecrets(&d.secrets, document.Node, false)
		if encoded, err := document.JSON(); err == nil && !IsKustomization(path) {
			d.values.AddDocument(encoded)
		}
		// Kustomize's errors quote an inline patch whole, so remember each one in order to hide it.
		eachScalar(document.Node, "", func(key string, node yamlfile.Node) {
			if strings.HasPrefix(key, "patch") && strings.ContainsAny(node.Value, ":{") {
				text, _ := json.Marshal(node.Value) // a string always encodes
				d.values.AddSettings(text)
			}
		})
	}
	if IsKustomization(path) {
		return d.inspectKustomization(path, data)
	}
	if err := checkPlugins(documents); err != nil {
		return nil, err
	}
	text, err := yamlfile.Text(path, data)
	d.read[path] = text
	switch extension := strings.ToLower(filepath.Ext(path)); {
	case extension == ".yaml", extension == ".yml", extension == ".json" && err == nil:
		return []byte(text), err
	case extension == ".env" && err == nil:
		return []byte(text), nil
	default:
		return data, nil
	}
}

func (d *checkedDisk) inspectKustomization(path string, data []byte) ([]byte, error) {
	documents, err := yamlfile.Documents(path, data)
	for _, document := range documents {
		err = errors.Join(err, checkReferences(document.Node))
	}
	d.read[path], _ = yamlfile.Text(path, data) // Documents has reported any error
	// Kustomize reads only the first document, even if that is empty.
	if err == nil && len(documents) == 1 {
		return documents[0].JSON()
	}
	return []byte(d.read[path]), err
}
