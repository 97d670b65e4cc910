package check

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var unsafeInNamePattern = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// nameAll names each input after its path, less the folders that lead to all of them.
func nameAll(inputs []Input) {
	const longest = 80
	var first []string
	for _, in := range inputs {
		first = append(first, in.Paths[0])
	}
	shared := commonFolder(first)
	taken := map[string]bool{}
	for i, path := range first {
		if absolute, err := filepath.Abs(path); err == nil && filepath.Base(path) == "." {
			path = filepath.Base(absolute)
		}
		if relative, err := filepath.Rel(shared, path); err == nil && relative != "." {
			path = relative
		}
		name := strings.Trim(unsafeInNamePattern.ReplaceAllString(path, "-"), "-._")
		for len(name) > longest {
			_, rest, hasDash := strings.Cut(name, "-")
			name = name[:longest]
			if hasDash {
				name = strings.TrimLeft(rest, "-._")
			}
		}
		name = cmp.Or(name, "stdin")
		if len(inputs[i].Paths) > 1 {
			name = "manifests"
		} else if inputs[i].isManifests && isChart(first[i]) {
			name += "-manifests"
		}
		if file := inputs[i].valuesFile; file != "" {
			name += "-" + strings.Trim(unsafeInNamePattern.ReplaceAllString(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)), "-"), "-._")
		}
		for number := 2; taken[name]; number++ {
			name = fmt.Sprintf("%s-%d", strings.TrimSuffix(name, fmt.Sprint("-", number-1)), number)
		}
		inputs[i].Name = name
		taken[name] = true
	}
}

// commonFolder returns the deepest folder that holds all of the paths, or "" if there is none.
func commonFolder(paths []string) string {
	for dir := filepath.Dir(paths[0]); ; dir = filepath.Dir(dir) {
		if !slices.ContainsFunc(paths, func(path string) bool { return !isWithin(dir, path) }) {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// isWithin reports whether a path is that of a folder, or below it.
func isWithin(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
