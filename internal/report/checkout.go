package report

import (
	"os"
	"path/filepath"
)

// checkout is the root of the Git repository around the working folder, or "". GitHub resolves the paths of findings from there.
type checkout string

func findCheckout() checkout {
	dir, err := os.Getwd()
	if err != nil {
		return ""
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return checkout(dir)
		}
	}
	return ""
}

// pathOf returns a file's path from the root. Anything that is no file in the repository, such as a chart's address, stays as it is.
func (c checkout) pathOf(file string) string {
	if c == "" {
		return file
	}
	if _, err := os.Stat(file); err != nil {
		return file
	}
	absolute, _ := filepath.Abs(file) // the working folder is known
	if relative, err := filepath.Rel(string(c), absolute); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return file
}
