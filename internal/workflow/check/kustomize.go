package check

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/kustomize"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
)

func (r *reader) readKustomization(file string) error {
	if data, err := limit.ReadFile(file); err == nil {
		if documents, _ := yamlfile.Documents(file, data); len(documents) > 0 && documents[0].Get("kind").Value == "Component" {
			// It counts as a part of the kustomizations that use it.
			return nil
		}
	}
	objects, read, err := kustomize.Trace(file)
	if err != nil {
		return r.gapUnlessNamed(filepath.Dir(file), fmt.Errorf("%s: %w", file, err))
	}
	in := Input{Paths: []string{filepath.Dir(file)}, sources: []source{{path: file}}}
	for _, path := range slices.Sorted(maps.Keys(read)) {
		in.sources = append(in.sources, source{asGiven(path), read[path]})
	}
	for i := range objects {
		objects[i].Origin = file
		objects[i].File = filepath.Dir(file)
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

// isKustomization reports whether a file is a kustomization, and not a manifest that happens to have the name of one.
func isKustomization(path string) bool {
	return kustomize.IsKustomization(path) && len(survey.Read(path).Objects) == 0
}

// addUnbuilt adds gaps for the files in a kustomization's folder that no kustomization uses.
func (r *reader) addUnbuilt() {
	var built []fs.FileInfo
	for _, in := range r.inputs {
		for _, one := range in.sources {
			if info, err := os.Stat(one.path); err == nil {
				built = append(built, info)
			}
		}
	}
	for _, file := range r.manifests {
		if info, err := os.Stat(file.path); err == nil {
			built = append(built, info)
		}
	}
	for _, path := range r.kustomized {
		// A folder that does not build is a gap as a whole.
		isAccounted := slices.ContainsFunc(r.inputs, func(in Input) bool { return len(in.gaps) > 0 && isWithin(in.Paths[0], path) })
		if info, err := os.Stat(path); !isAccounted && (err != nil || !slices.ContainsFunc(built, func(other fs.FileInfo) bool { return os.SameFile(info, other) })) {
			r.addGaps(survey.Read(path).Unused("it is in the folder of a kustomization, and none uses it; name it to have it checked by itself")...)
		}
	}
}
