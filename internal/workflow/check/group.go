package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/manifest"
	"github.com/gauntlet-e2e/gauntlet/internal/run/account"
)

// group makes one input of the files if they can be deployed together, and otherwise splits them by folder or by file.
// paths select just these files. shared are files with no workload from the folders above, which every part gets.
func (r *reader) group(files []manifestFile, paths []string, shared []manifestFile) (inputs []Input, _ error) {
	if len(files) == 0 {
		return nil, nil
	}
	in, err := r.combine(files, shared)
	in.Paths = slices.Clone(paths)
	if err == nil && !slices.ContainsFunc(in.Objects, replacesPods) || len(files) == 1 {
		return []Input{in}, err
	}
	var names []string
	for _, file := range files {
		names = append(names, file.path)
	}
	parts := splitByFolder(files, commonFolder(names))
	if len(parts) == 1 {
		parts = map[string][]manifestFile{}
		for _, file := range files {
			parts[file.path] = []manifestFile{file}
		}
	}
	var podless []Input
	for _, path := range slices.Sorted(maps.Keys(parts)) {
		if slices.ContainsFunc(parts[path], manifestFile.makesPods) {
			continue
		}
		shared = slices.Concat(shared, slices.DeleteFunc(slices.Clone(parts[path]), manifestFile.isCustom))
		// A part with no pods makes no case, but its policies apply to every case.
		found, err := r.group(parts[path], []string{path}, nil)
		if err != nil {
			return nil, err
		}
		podless = append(podless, found...)
		delete(parts, path)
	}
	for _, path := range slices.Sorted(maps.Keys(parts)) {
		found, err := r.group(parts[path], []string{path}, shared)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, found...)
	}
	return append(inputs, podless...), nil
}

// combine fails if the files cannot be deployed together.
func (r *reader) combine(files, shared []manifestFile) (Input, error) {
	in := Input{isManifests: true}
	all := slices.Concat(shared, files)
	namespaces, err := r.namespacesFor(all)
	if err != nil {
		return in, err
	}
	in.leftOut = namespaces.leftOut
	bundle := manifest.Bundle{Namespace: r.Namespace}
	for _, declared := range namespaces.declared {
		bundle.Objects = append(bundle.Objects, declared.Object)
		if !slices.ContainsFunc(all, func(file manifestFile) bool { return file.path == declared.file.path }) {
			in.Shared = append(in.Shared, declared.file.path)
		}
	}
	for _, file := range slices.Concat(files, shared) {
		in.sources = append(in.sources, file.source)
	}
	for _, file := range shared {
		in.Shared = append(in.Shared, file.path)
	}
	for _, file := range all {
		bundle.Objects = append(bundle.Objects, slices.DeleteFunc(slices.Clone(file.objects), func(object manifest.Object) bool {
			return object.Role() == manifest.Namespace && namespaces.used[object.Namespace()]
		})...)
	}
	in.Objects, err = manifest.Combine(bundle)
	return in, err
}

func (f manifestFile) makesPods() bool {
	return slices.ContainsFunc(f.objects, account.MayMakePods)
}

// isCustom reports whether a file has only custom resources. Unless they are policies, they do not affect other parts.
func (f manifestFile) isCustom() bool {
	return !slices.ContainsFunc(f.objects, func(object manifest.Object) bool { return object.Role() != manifest.Custom })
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

func replacesPods(object manifest.Object) bool {
	return slices.ContainsFunc(object.Replaces, account.MayMakePods)
}
