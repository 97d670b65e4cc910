package nodeimage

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

// recipeHash changes with any file of the recipe. A change in how the code uses them must raise recipe/revision.
func recipeHash() string {
	hash := sha256.New()
	// Embedded files can always be read.
	_ = fs.WalkDir(files, "recipe", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := files.ReadFile(path)
		fmt.Fprintf(hash, "%s %d\n%s", path, len(content), content)
		return nil
	})
	return fmt.Sprintf("%.4x", hash.Sum(nil))
}

// recipeWords returns the words of a list in the recipe, without its comment lines.
func recipeWords(name string) ([]string, error) {
	content, err := files.ReadFile("recipe/" + name)
	var words []string
	for line := range strings.Lines(string(content)) {
		if !strings.HasPrefix(line, "#") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return words, err
}

// recipeLinks are the symbolic links of a list in the recipe.
func recipeLinks(name string) content {
	return func(out *tarWriter) error {
		words, err := recipeWords(name)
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

// recipeFiles are the files below recipe/rootfs. Embedding drops modes, so the folder says what is a program.
func recipeFiles(out *tarWriter) error {
	const root = "recipe/rootfs"
	return fs.WalkDir(files, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := files.ReadFile(path)
		if err != nil {
			return err
		}
		name, mode := strings.TrimPrefix(path, root+"/"), fileMode
		if strings.HasPrefix(name, "kind/bin/") {
			mode = programMode
		}
		return out.text(name, mode, string(text))
	})
}
