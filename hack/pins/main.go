// Command pins refreshes the table of Kubernetes' releases in framework/release.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/input/environment"
)

func main() {
	const table = "framework/release/pins.txt"
	assets, err := environment.Flags{}.Assets()
	if err == nil && assets.Offline {
		err = errors.New("this needs a network; unset GAUNTLET_OFFLINE")
	}
	if err == nil {
		err = sources{assets: assets, site: asset.KubernetesSite, images: "kindest/node"}.refreshFile(context.Background(), table)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// sources are where releases are announced.
type sources struct {
	assets       asset.Store
	site, images string
}

// refreshFile changes nothing unless every row could be refreshed.
func (s sources) refreshFile(ctx context.Context, file string) error {
	table, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var refreshed strings.Builder
	for line := range strings.Lines(string(table)) {
		row, err := s.refresh(ctx, strings.TrimSpace(line))
		if err != nil {
			return fmt.Errorf("%s: %s: %w", file, strings.TrimSpace(line), err)
		}
		fmt.Fprintln(&refreshed, row)
	}
	return os.WriteFile(file, []byte(refreshed.String()), 0o644)
}

// refresh gives a row the newest patch release, and an image if it has none. It keeps the rows that conda-forge's builds decide.
func (s sources) refresh(ctx context.Context, row string) (string, error) {
	if row == "" || row[0] == '#' {
		return row, nil
	}
	number, image, _ := strings.Cut(row, " ")
	version, err := release.Parse(number)
	if err != nil || version.Series() <= release.FallbackKubernetes {
		return row, err
	}
	stable, err := s.assets.File(ctx, asset.File{URL: s.site + "/release/stable-" + version.Series() + ".txt"})
	if err == nil {
		version, err = release.Parse(strings.TrimSpace(string(stable)))
	}
	if err == nil && image == "" {
		image, err = s.newestImage(ctx, version.Series())
	}
	return strings.TrimSpace(version.String() + " " + image), err
}

// newestImage returns the tag and digest of the newest node image of a minor version, or "" if there is none yet.
func (s sources) newestImage(ctx context.Context, series string) (string, error) {
	repository, err := name.NewRepository(s.images)
	if err != nil {
		return "", err
	}
	tags, err := remote.List(repository, remote.WithContext(ctx))
	var versions []release.Version
	for _, tag := range tags {
		if version, err := release.Parse(tag); err == nil && version.Series() == series {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return "", err
	}
	newest := slices.MaxFunc(versions, release.Version.Compare).Tag()
	found, err := remote.Head(repository.Tag(newest), remote.WithContext(ctx))
	if err != nil {
		return "", err
	}
	return newest + "@" + found.Digest.String(), nil
}
