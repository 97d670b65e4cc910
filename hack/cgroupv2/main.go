// Command cgroupv2 downloads the packages of a machine like most users': Debian with systemd and cgroup v2. Its test, which has no
// network, boots that machine and runs the providers whose nodes are containers on it.
package main

import (
	"context"
	"embed"
	"log"
	"os"
	"path/filepath"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
	"github.com/gauntlet-e2e/gauntlet/internal/provider/bake"
)

//go:embed all:recipe
var files embed.FS

func main() {
	assets, err := environment.Flags{}.Assets()
	if err == nil {
		err = download(context.Background(), assets)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// packageDir has a folder for each of the recipe's lists.
func packageDir(assets asset.Store) string {
	return filepath.Join(assets.Cache, "sandbox", "cgroup-v2")
}

func download(ctx context.Context, assets asset.Store) error {
	if err := os.RemoveAll(packageDir(assets)); err != nil {
		return err
	}
	debian, err := bake.NewApt(ctx, packageDir(assets), "", assets.Offline)
	for _, list := range []string{"kernel", "common", "docker", "podman"} {
		if err == nil {
			_, err = debian.Download(ctx, bake.Recipe{Files: files}, list+"-packages")
		}
	}
	return err
}
