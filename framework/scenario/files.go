package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
		data, err = os.ReadFile(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	}
	return data, err
}

func (f files) isDir(path string) bool {
	info, err := os.Stat(path)
	if f.embedded() {
		info, err = fs.Stat(f.builtIn, filepath.ToSlash(path))
	}
	return err == nil && info.IsDir()
}

// list returns the YAML and JSON files in a folder and below it, in order of name. Hidden ones are left out.
func (f files) list(dir string) ([]string, error) {
	tree := os.DirFS(dir)
	if f.embedded() {
		var err error
		if tree, err = fs.Sub(f.builtIn, filepath.ToSlash(dir)); err != nil {
			return nil, err
		}
	}
	var found []string
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("cannot read the folder %s: %w", dir, err)
		}
		hidden := path != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !hidden && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
			found = append(found, filepath.Join(dir, path))
		}
		return nil
	})
	return found, err
}
