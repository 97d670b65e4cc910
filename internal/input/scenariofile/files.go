package scenariofile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gauntlet-e2e/gauntlet/framework/result"
	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
)

// files reads the built-in scenarios' file system or, if there is none, the disk.
type files struct {
	builtIn fs.FS
	// gaps gets what a folder of manifests holds that is not deployed.
	gaps *[]result.Gap
}

func (f files) embedded() bool {
	return f.builtIn != nil
}

func (f files) read(path string) (data []byte, err error) {
	if f.embedded() {
		data, err = fs.ReadFile(f.builtIn, filepath.ToSlash(path))
	} else {
		data, err = limit.ReadFile(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	}
	return data, err
}

func (f files) stat(path string) (fs.FileInfo, error) {
	if f.embedded() {
		return fs.Stat(f.builtIn, filepath.ToSlash(path))
	}
	return os.Stat(path)
}

func (f files) isDir(path string) bool {
	info, err := f.stat(path)
	return err == nil && info.IsDir()
}

func (f files) readDir(path string) ([]fs.DirEntry, error) {
	if f.embedded() {
		return fs.ReadDir(f.builtIn, filepath.ToSlash(path))
	}
	return os.ReadDir(path)
}

// list returns the YAML and JSON files in a folder and below it, in order of name, but for hidden ones. It also returns all the
// other files, and what cannot be read. Links are followed.
func (f files) list(dir string) (found, others []string, unreadable []result.Gap) {
	if f.embedded() {
		_ = fs.WalkDir(f.builtIn, filepath.ToSlash(dir), func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				unreadable = append(unreadable, result.FileGap(path, err.Error()))
			} else if !entry.IsDir() && survey.HasYAMLName(path) {
				found = append(found, path)
			}
			return nil
		})
		return found, nil, unreadable
	}
	var visited survey.Visited
	var walk func(dir string, isHidden bool)
	walk = func(dir string, isHidden bool) {
		if !visited.Enter(dir) {
			return
		}
		listing := survey.List(dir)
		unreadable = append(unreadable, listing.Gaps...)
		for _, path := range listing.Paths() {
			switch isAside := isHidden || survey.IsHidden(path); {
			case slices.Contains(listing.Folders, path):
				walk(path, isAside)
			case isAside || !survey.HasYAMLName(path):
				others = append(others, path)
			default:
				found = append(found, path)
			}
		}
	}
	walk(dir, false)
	return found, others, unreadable
}

// listManifests is list for a deploy entry, which has to account for the files that it does not deploy.
func (f files) listManifests(dir string) []string {
	found, others, gaps := f.list(dir)
	for _, path := range others {
		if !slices.ContainsFunc(found, func(deployed string) bool { return survey.IsSame(deployed, path) }) {
			gaps = append(gaps, survey.Read(path).Unused("only the visible .yaml, .yml and .json files of a folder are deployed; rename it, or give it an entry of its own")...)
		}
	}
	*f.gaps = append(*f.gaps, gaps...)
	return found
}
