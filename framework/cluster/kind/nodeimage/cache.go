// Package nodeimage builds a node image for kind with no registry and no engine, and caches it as an archive.
package nodeimage

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
)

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
