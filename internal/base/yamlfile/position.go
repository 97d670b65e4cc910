// Package yamlfile reads users' YAML and JSON files, ties every error to a file and a line, and edits a value in place.
//
// An edit replaces only the lines of one key. YAML libraries write the whole file again, which changes its blank lines, spacing or indentation.
package yamlfile

import (
	"fmt"
	"path/filepath"
)

// Position is a place in a file. Line is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Wrap puts the position in front of an error. It returns nil for nil.
func (p Position) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", p, err)
}

// Errorf returns an error at the position.
func (p Position) Errorf(format string, args ...any) error {
	return p.Wrap(fmt.Errorf(format, args...))
}

// Resolve returns a path that was written at the position. A relative path starts at the file's folder.
func (p Position) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(p.File), path)
}
