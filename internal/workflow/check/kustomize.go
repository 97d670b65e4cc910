package check

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/deploy/kustomize"
	"github.com/gauntlet-e2e/gauntlet/framework/limit"
	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
)

func (r *reader) readKustomization(file string) error {
	if data, err := limit.ReadFile(file); err == nil {
		if documents, _ := yamlfile.Documents(file, data); len(documents) > 0 && documents[0].Get("kind").Value == "Component" {
			r.ignore(file, "a component is checked only as a part of a kustomization")
			return nil
		}
	}
	objects, read, err := kustomize.Trace(file)
	if err != nil {
		return r.setAside(filepath.Dir(file), fmt.Errorf("%s: %w", file, err))
	}
	in := Input{Paths: []string{filepath.Dir(file)}, sources: []source{{path: file}}}
	for _, path := range slices.Sorted(maps.Keys(read)) {
		in.sources = append(in.sources, source{asGiven(path), read[path]})
	}
	for i := range objects {
		objects[i].Origin = file
	}
	in.Objects, err = manifest.Combine(manifest.Bundle{Objects: objects, Namespace: r.Namespace})
	r.inputs = append(r.inputs, in)
	return err
}

// asGiven makes a path that is below the working folder relative to it.
func asGiven(path string) string {
	dir, _ := filepath.Abs(".") // with no folder, there is no relative path either
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// ignoreUnbuilt lists the manifests in a kustomization's folder that no kustomization has read.
func (r *reader) ignoreUnbuilt() {
	var built []fs.FileInfo
	for _, in := range r.inputs {
		for _, one := range in.sources {
			if info, err := os.Stat(one.path); err == nil {
				built = append(built, info)
			}
		}
	}
	for _, path := range r.kustomized {
		if info, err := os.Stat(path); err == nil && !slices.ContainsFunc(built, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
			data, _ := limit.ReadFile(path) // it has been read once
			r.ignoreText(path, data, "it is in the folder of a kustomization, and none uses it")
		}
	}
}
