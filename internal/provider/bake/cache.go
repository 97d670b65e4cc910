package bake

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/base/lock"
	"github.com/gauntlet-e2e/gauntlet/internal/base/progress"
)

// Cache is a folder with one image for each release: a file or a folder whose name ends in Suffix. Only complete images have that name.
type Cache struct {
	Dir, Suffix string
}

// Path is where the image of a release is kept.
func (c Cache) Path(version release.Version) string {
	return filepath.Join(c.Dir, version.Tag()+c.Suffix)
}

// Versions lists the releases that the cache holds, oldest first.
func (c Cache) Versions() []release.Version {
	entries, _ := os.ReadDir(c.Dir) // a cache that cannot be read holds nothing
	var cached []release.Version
	for _, entry := range entries {
		tag, isCurrent := strings.CutSuffix(entry.Name(), c.Suffix)
		if version, err := release.Parse(tag); isCurrent && err == nil {
			cached = append(cached, version)
		}
	}
	slices.SortFunc(cached, release.Version.Compare)
	return cached
}

// Fill builds the image of a release unless the cache holds it. The function build works in the empty folder dir, and writes
// the image to target. If several runs call Fill at once, only one builds.
func (c Cache) Fill(ctx context.Context, version release.Version, report progress.Func, build func(dir, target string) error) error {
	if slices.Contains(c.Versions(), version) {
		return nil
	}
	if err := checkTools(); err != nil {
		return err
	}
	unlock, err := lock.Cache(ctx, c.Dir, report)
	if err != nil {
		return err
	}
	defer unlock()
	if slices.Contains(c.Versions(), version) {
		return nil
	}
	// The name is fixed, so the next build removes what a killed one leaves.
	dir := filepath.Join(c.Dir, "build.partial")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	target := filepath.Join(dir, "image")
	if err := build(dir, target); err != nil {
		return err
	}
	return os.Rename(target, c.Path(version))
}

func checkTools() error {
	if runtime.GOOS != "linux" {
		return errors.New("an image can be built only on Linux")
	}
	for _, tool := range []string{"apt-get", "dpkg-deb", "go"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is not on PATH; building an image needs Go, apt and dpkg", tool)
		}
	}
	return nil
}
