// Package yamlfile reads YAML and JSON as people save it, and ties every error to a file and a line.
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

// Resolve returns a path that was written at the position: a relative one starts at the file.
func (p Position) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(p.File), path)
}
