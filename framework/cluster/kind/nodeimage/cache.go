// Package nodeimage builds a node image for kind with no registry and no engine, and caches it as an archive.
package nodeimage

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

//go:embed all:recipe
var files embed.FS

// Reference names the image of a release. No registry can have that name, so an engine never pulls another in its place.
func Reference(version release.Version) string {
	return "gauntlet.invalid/node:" + version.Tag() + "-" + recipeHash()
}

// Archive is where the cache keeps the image of a release, in the format of "docker save". It exists once it is whole.
func Archive(store asset.Store, version release.Version) string {
	return filepath.Join(cacheDir(store), version.Tag()+archiveSuffix())
}

// Cached lists the releases whose image the cache holds, oldest first. Images of another recipe do not count.
func Cached(store asset.Store) []release.Version {
	entries, _ := os.ReadDir(cacheDir(store)) // a cache that cannot be read holds nothing
	suffix := archiveSuffix()
	var cached []release.Version
	for _, entry := range entries {
		tag, isCurrent := strings.CutSuffix(entry.Name(), suffix)
		if version, err := release.Parse(tag); isCurrent && err == nil {
			cached = append(cached, version)
		}
	}
	slices.SortFunc(cached, release.Version.Compare)
	return cached
}

func cacheDir(store asset.Store) string {
	return filepath.Join(store.Cache, "node-images", "linux-"+runtime.GOARCH)
}

func archiveSuffix() string {
	return "-" + recipeHash() + ".tar"
}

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
