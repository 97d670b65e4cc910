package bake

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// PauseImage is the sandbox image in containerd's configuration. It is the same for every release.
const PauseImage = "gauntlet.invalid/pause:1"

// WritePodImages writes one archive with the pause image and an image for each of the programs, which map a reference to the
// program's path. All the images share a layer of Debian's packages.
func WritePodImages(ctx context.Context, debian Apt, programs map[string]string, archive string) error {
	packages, err := debian.Download(ctx, Common(), "pod-packages")
	if err != nil {
		return err
	}
	dir := filepath.Dir(archive)
	base, err := WriteLayer(dir, DebFiles(ctx, packages), Common().Links("pod-links"))
	if err != nil {
		return err
	}
	pause, err := NewImage(v1.Config{Entrypoint: []string{"catatonit", "-P"}, User: "65535:65535"}, base)
	if err != nil {
		return err
	}
	images := map[name.Reference]v1.Image{name.MustParseReference(PauseImage): pause}
	for reference, program := range programs {
		tag, err := name.NewTag(reference)
		if err == nil {
			images[tag], err = programImage(dir, base, program)
		}
		if err != nil {
			return fmt.Errorf("making %s: %w", reference, err)
		}
	}
	return tarball.MultiRefWriteToFile(archive, images)
}

func programImage(dir string, base Layer, program string) (v1.Image, error) {
	target := "usr/local/bin/" + filepath.Base(program)
	top, err := WriteLayer(dir, CopiedFile(target, ProgramMode, program))
	if err != nil {
		return nil, err
	}
	return NewImage(v1.Config{Entrypoint: []string{"/" + target}}, base, top)
}
