package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// group is given the paths that lead to just these files.
func (r *reader) group(files []manifestFile, paths []string) (inputs []Input, _ error) {
	if len(files) == 0 {
		return nil, nil
	}
	in, bundle := Input{Paths: paths}, manifest.Bundle{Namespace: r.Namespace}
	var names []string
	for _, file := range files {
		bundle.Objects, in.sources, names = append(bundle.Objects, file.objects...), append(in.sources, file.source), append(names, file.path)
	}
	var err error
	if in.Objects, err = manifest.Combine(bundle); err == nil || len(files) == 1 {
		return []Input{in}, err
	}
	parts := splitByFolder(files, commonFolder(names))
	if len(parts) == 1 {
		parts = map[string][]manifestFile{}
		for _, file := range files {
			parts[file.path] = []manifestFile{file}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(parts)) {
		found, err := r.group(parts[path], []string{path})
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

// splitByFolder has an entry for each folder just below one, and one for that folder's own files.
func splitByFolder(files []manifestFile, dir string) map[string][]manifestFile {
	parts := map[string][]manifestFile{}
	for _, file := range files {
		key := dir
		if relative, err := filepath.Rel(dir, file.path); err == nil {
			if first, _, isBelow := strings.Cut(relative, string(filepath.Separator)); isBelow {
				key = filepath.Join(dir, first)
			}
		}
		parts[key] = append(parts[key], file)
	}
	return parts
}
