// Package watch notices changes to files. It polls, because the kernel's notifications miss new subfolders, the targets of links, and
// folders that are shared with a container or a virtual machine.
package watch

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gauntlet-e2e/gauntlet/internal/base/sorted"
)

const (
	shortestPause = 25 * time.Millisecond
	// pausePerLook keeps a large folder from taking more than a tenth of a processor.
	pausePerLook = 10
)

// Set is some files, and some folders with all that is below them.
type Set struct {
	Paths []string
	// Except is a folder whose files count only if Paths names them.
	Except string
}

// State has what can be seen of each file without reading it.
type State map[string]stamp

type stamp struct {
	size, changed int64
	mode          fs.FileMode
}

// Look returns the state of the files now.
func (s *Set) Look() State {
	state := State{}
	var entered []fs.FileInfo
	if except, err := os.Stat(s.Except); err == nil {
		entered = append(entered, except)
	}
	var visit func(path string)
	visit = func(path string) {
		info, err := os.Stat(path)
		switch {
		case err != nil, isScratch(filepath.Base(path)):
		case !info.IsDir():
			state[path] = stamp{size: info.Size(), changed: info.ModTime().UnixNano(), mode: info.Mode()}
		case !slices.ContainsFunc(entered, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
			entered = append(entered, info)
			entries, _ := os.ReadDir(path) // whoever reads the files reports that
			for _, entry := range entries {
				visit(filepath.Join(path, entry.Name()))
			}
		}
	}
	for _, path := range s.Paths {
		visit(filepath.Clean(path))
	}
	return state
}

// isScratch is true of version control's folder, and of the files that editors write while one types.
func isScratch(name string) bool {
	return name == ".git" || strings.HasSuffix(name, ".swp") || strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".#")
}

// Add makes a file one of the set, and adds it to the state unless that has it.
func (s *Set) Add(path string, seen State) {
	if _, isSeen := seen[filepath.Clean(path)]; !isSeen && !slices.Contains(s.Paths, path) {
		s.Paths = append(s.Paths, path)
		maps.Copy(seen, (&Set{Paths: []string{path}}).Look())
	}
}

// AwaitChange returns a file that differs from the state, once the files have stopped changing. It returns "" if the context ends first.
func (s *Set) AwaitChange(ctx context.Context, seen State) (changed string) {
	for {
		start := time.Now()
		now := s.Look()
		differing := now.firstDifference(seen)
		if differing == "" && changed != "" {
			return changed
		}
		changed = cmp.Or(changed, differing)
		seen = now
		select {
		case <-ctx.Done():
			return ""
		case <-time.After(max(shortestPause, pausePerLook*time.Since(start))):
		}
	}
}

func (s State) firstDifference(other State) string {
	for _, path := range sorted.Set(slices.Collect(maps.Keys(s)), slices.Collect(maps.Keys(other))) {
		if s[path] != other[path] {
			return path
		}
	}
	return ""
}
