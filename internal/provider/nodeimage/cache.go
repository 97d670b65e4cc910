// Package nodeimage builds a node image for kind with no registry and no engine, and caches it as an archive.
package nodeimage

import (
	"embed"
	"path/filepath"
	"runtime"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

//go:embed all:recipe
var files embed.FS

func recipe() bake.Recipe {
	return bake.Recipe{Files: files}
}

// Reference names the image of a release. No registry can have that name, so an engine never pulls another image in its place.
func Reference(version release.Version) string {
	return "gauntlet.invalid/node:" + version.Tag() + "-" + recipe().Hash()
}

// Archive returns the path of a release's image in the cache, in the format of "docker save". The file exists only when complete.
func Archive(store asset.Store, version release.Version) string {
	return cache(store).Path(version)
}

// Cached lists the releases whose image the cache holds, oldest first. Images of another recipe do not count.
func Cached(store asset.Store) []release.Version {
	return cache(store).Versions()
}

func cache(store asset.Store) bake.Cache {
	return bake.Cache{Dir: filepath.Join(store.Cache, "node-images", "linux-"+runtime.GOARCH), Suffix: "-" + recipe().Hash() + ".tar"}
}
