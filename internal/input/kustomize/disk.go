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

// checkedDisk looks at each file before Kustomize does, which would download whatever is no path on the disk.
type checkedDisk struct {
	filesys.FileSystem
	// fault is kept, since Kustomize takes any error for a file that is not there.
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

// inspect returns what Kustomize is to read. Any file may be a plugin's settings, or any bytes that a generator packs, whatever its name.
func (d *checkedDisk) inspect(path string, data []byte) ([]byte, error) {
	documents, err := yamlfile.DocumentsWithRepeats(path, data)
	// Kustomize writes every alias out.
	if errors.Is(err, limit.ErrExceeded) {
		return nil, err
	}
	for _, document := range documents {
		learnSecrets(&d.secrets, document.Node, false)
		if encoded, err := document.JSON(); err == nil && !IsKustomization(path) {
			d.values.AddDocument(encoded)
		}
		d.leaveOutPatches(document.Node, "")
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
		err = errors.Join(err, checkReferences(document.Node, ""))
	}
	d.read[path], _ = yamlfile.Text(path, data) // its fault is among those above
	// Kustomize reads only the first document, even if that is empty.
	if err == nil && len(documents) == 1 {
		return documents[0].JSON()
	}
	return []byte(d.read[path]), err
}

// leaveOutPatches finds those that are written inline, which Kustomize quotes whole.
func (d *checkedDisk) leaveOutPatches(node yamlfile.Node, key string) {
	if strings.HasPrefix(key, "patch") && strings.ContainsAny(node.Value, ":{") {
		text, _ := json.Marshal(node.Value) // a string always encodes
		d.values.AddSettings(text)
	}
	for _, item := range node.Items {
		d.leaveOutPatches(item, key)
	}
	for _, field := range node.Fields {
		d.leaveOutPatches(field.Value, strings.ToLower(field.Key))
	}
}
