// Package kustomize builds a kustomization from files on this machine.
package kustomize

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// Build does as kubectl kustomize. The path is a folder, or its kustomization file.
func Build(dir string) ([]manifest.Object, error) {
	objects, _, err := Trace(dir)
	return objects, err
}

// Trace is Build, and also returns the text of each file that went into it.
func Trace(dir string) (_ []manifest.Object, read map[string]string, _ error) {
	if IsKustomization(dir) {
		dir = filepath.Dir(dir)
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, nil, err
	}
	disk := &checkedDisk{FileSystem: filesys.MakeFsOnDisk(), read: map[string]string{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(disk, dir)
	if err = cmp.Or(disk.fault, withoutSecrets(err, &disk.secrets)); err != nil {
		return nil, nil, err
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, nil, withoutSecrets(err, &disk.secrets)
	}
	objects, err := manifest.Read("what "+dir+" builds", text)
	return objects, disk.read, err
}

// IsKustomization goes by the name of a file.
func IsKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}
