// Package bake makes the images of nodes from Debian's packages, Kubernetes' programs and Go modules, with no root,
// engine or registry.
package bake

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

//go:embed all:recipe
var files embed.FS

// Recipe is the embedded folder "recipe" of a package, which says what goes into an image.
type Recipe struct {
	Files embed.FS
}

// Common returns the recipe that all kinds of node share.
func Common() Recipe {
	return Recipe{Files: files}
}

// Hash changes when any file of this recipe or the common one does. After changing how the code uses them, raise recipe/revision.
func (r Recipe) Hash() string {
	hash := sha256.New()
	for _, tree := range []embed.FS{files, r.Files} {
		// Embedded files can always be read.
		_ = fs.WalkDir(tree, "recipe", func(path string, _ fs.DirEntry, _ error) error {
			content, _ := tree.ReadFile(path)
			fmt.Fprintf(hash, "%s %d\n%s", path, len(content), content)
			return nil
		})
	}
	return fmt.Sprintf("%.4x", hash.Sum(nil))
}

// words returns the words of a list, without its comment lines.
func (r Recipe) words(list string) ([]string, error) {
	content, err := r.Files.ReadFile("recipe/" + list)
	var words []string
	for line := range strings.Lines(string(content)) {
		if !strings.HasPrefix(line, "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return words, err
}

// Links returns the symbolic links in a list, which holds pairs of name and target.
func (r Recipe) Links(list string) Content {
	return func(out *tarWriter) error {
		words, err := r.words(list)
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(words, 2) {
			if err := out.link(pair[0], pair[1]); err != nil {
				return err
			}
		}
		return nil
	}
}

// RootFS returns the files below recipe/rootfs. Embedding drops modes, so files in a folder named bin are made executable.
func (r Recipe) RootFS() Content {
	return func(out *tarWriter) error {
		root, err := fs.Sub(r.Files, "recipe/rootfs")
		if err != nil {
			return err
		}
		return Tree("", root)(out)
	}
}
