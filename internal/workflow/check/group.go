package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
)

// group is given the paths that lead to just these files, and the files with no workload that were beside them.
func (r *reader) group(files []manifestFile, paths []string, shared []manifestFile) (inputs []Input, _ error) {
	if len(files) == 0 {
		return nil, nil
	}
	in, bundle := Input{Paths: slices.Clone(paths)}, manifest.Bundle{Namespace: r.Namespace}
	var names []string
	for _, file := range files {
		in.sources, names = append(in.sources, file.source), append(names, file.path)
	}
	for _, file := range shared {
		in.sources, in.Shared = append(in.sources, file.source), append(in.Shared, file.path)
	}
	for _, file := range slices.Concat(shared, files) {
		bundle.Objects = append(bundle.Objects, file.objects...)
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
		if !slices.ContainsFunc(parts[path], func(file manifestFile) bool { return slices.ContainsFunc(file.objects, isWorkload) }) {
			shared = slices.Concat(shared, r.settings(parts[path]))
			delete(parts, path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(parts)) {
		found, err := r.group(parts[path], []string{path}, shared)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	return inputs, nil
}

// settings returns the files that may decide what becomes of any part's workloads, such as a Namespace's, and lists the others.
func (r *reader) settings(files []manifestFile) []manifestFile {
	return slices.DeleteFunc(slices.Clone(files), func(file manifestFile) bool {
		isCustom := !slices.ContainsFunc(file.objects, func(object manifest.Object) bool { return object.Role() != manifest.Custom })
		if isCustom && slices.ContainsFunc(file.objects, hasPods) {
			r.unseenPods = append(r.unseenPods, file.path)
		}
		if isCustom {
			r.ignore(file.path, "it has only custom resources, and is among manifests that had to be told apart; name it with those that it is for")
		}
		return isCustom
	})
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
