// Package survey sorts what lies in a user's folders into manifests, inert files, and gaps.
package survey

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
)

// Listing has the paths in one folder, in order of name. Links are followed.
type Listing struct {
	Files, Folders []string
	// Gaps are the entries that cannot be read, or the folder itself.
	Gaps []result.Gap
}

// List reads a folder. It skips only version control's folders and editors' locks.
func List(dir string) (listing Listing) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		listing.Gaps = append(listing.Gaps, unreadable(dir, err))
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		// An editor's lock, such as .#app.yaml, is a dangling link.
		case slices.Contains([]string{".git", ".hg", ".svn"}, entry.Name()), strings.HasPrefix(entry.Name(), ".#") && err != nil:
		case errors.Is(err, fs.ErrNotExist):
			listing.Gaps = append(listing.Gaps, result.FileGap(path, "it is a link to something that is not there"))
		case err != nil:
			listing.Gaps = append(listing.Gaps, unreadable(path, err))
		case info.IsDir():
			listing.Folders = append(listing.Folders, path)
		case info.Mode().IsRegular():
			listing.Files = append(listing.Files, path)
		case HasYAMLName(path):
			listing.Gaps = append(listing.Gaps, result.FileGap(path, "it is a pipe or a device, which is read only if it is named"))
		}
	}
	return listing
}

// Paths returns the files and the folders together. Hidden ones come last, so that a folder with two names, as in a mounted ConfigMap, is
// reached by its visible name first.
func (l Listing) Paths() []string {
	paths := slices.Sorted(slices.Values(slices.Concat(l.Files, l.Folders)))
	hidden := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !IsHidden(path) })
	return append(slices.DeleteFunc(paths, IsHidden), hidden...)
}

func unreadable(path string, err error) result.Gap {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return result.FileGap(path, "it cannot be read: "+err.Error())
}

// Visited remembers folders, so that a walk that follows links enters each only once.
type Visited []fs.FileInfo

// Enter marks a folder as visited, and reports whether this is the first visit.
func (v *Visited) Enter(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return true
	}
	if slices.ContainsFunc(*v, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return false
	}
	*v = append(*v, info)
	return true
}

// IsHidden reports whether the last element of a path starts with a dot.
func IsHidden(path string) bool {
	return strings.HasPrefix(filepath.Base(path), ".")
}

// HasYAMLName reports whether kubectl would read the file out of a folder.
func HasYAMLName(path string) bool {
	return hasExtension(path, ".yaml", ".yml", ".json")
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}

// IsSame reports whether two paths lead to one file.
func IsSame(one, other string) bool {
	first, firstErr := os.Stat(one)
	second, secondErr := os.Stat(other)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
