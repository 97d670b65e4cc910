package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/limit"
)

// files reads the built-in scenarios' file system or, if there is none, the disk.
type files struct {
	builtIn fs.FS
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

// list returns the YAML and JSON files in a folder and below it, in order of name. Hidden ones are left out.
// Links are followed, but not back into one of the folders above.
func (f files) list(dir string, above ...fs.FileInfo) ([]string, error) {
	info, statErr := f.stat(dir)
	entries, readErr := f.readDir(dir)
	if err := cmp.Or(statErr, readErr); err != nil {
		return nil, fmt.Errorf("cannot read the folder %s: %w", dir, err)
	}
	if slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
		return nil, nil
	}
	var found []string
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case strings.HasPrefix(entry.Name(), "."):
		case f.isDir(path):
			below, err := f.list(path, append(above, info)...)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			found = append(found, path)
		}
	}
	return found, nil
}
