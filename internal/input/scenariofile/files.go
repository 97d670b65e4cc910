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
	"github.com/gauntlet-e2e/gauntlet/internal/base/yamlfile"
	"github.com/gauntlet-e2e/gauntlet/internal/input/survey"
)

// files reads the built-in scenarios' file system or, if there is none, the disk.
type files struct {
	builtIn fs.FS
	// gaps collects the files in a folder of manifests that are not deployed.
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

// list returns the visible YAML and JSON files in a folder and below it, in order of name. It also returns all the other files, and those
// that cannot be read. It follows links.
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
			switch isSkipped := isHidden || survey.IsHidden(path); {
			case slices.Contains(listing.Folders, path):
				walk(path, isSkipped)
			case isSkipped || !survey.HasYAMLName(path):
				others = append(others, path)
			default:
				found = append(found, path)
			}
		}
	}
	walk(dir, false)
	return found, others, unreadable
}

// listManifests returns the files that a deploy entry deploys from a folder, and records the gaps that the other files leave.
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

// wrapMissingFile reports a missing file at the line that names it. It leaves other errors as they are.
func wrapMissingFile(reference yamlfile.String, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return reference.Errorf("%w; a relative path starts at the file that names it", err)
	}
	return err
}
