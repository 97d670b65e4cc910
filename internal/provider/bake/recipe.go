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
	// Also is text from elsewhere that goes into the image.
	Also string
}

// Common returns the recipe that all kinds of node share.
func Common() Recipe {
	return Recipe{Files: files}
}

// Hash changes when any file of this recipe or the common one does. After changing how the code uses them, raise recipe/revision.
func (r Recipe) Hash() string {
	hash := sha256.New()
	fmt.Fprint(hash, r.Also)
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

// Pairs returns the entries of a list that has two words on each line.
func (r Recipe) Pairs(list string) ([][]string, error) {
	words, err := r.words(list)
	return slices.Collect(slices.Chunk(words, 2)), err
}

// Links returns the symbolic links in a list, which holds pairs of name and target.
func (r Recipe) Links(list string) Content {
	return func(out *tarWriter) error {
		pairs, err := r.Pairs(list)
		if err != nil {
			return err
		}
		for _, pair := range pairs {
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
