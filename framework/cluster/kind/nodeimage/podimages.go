package nodeimage

import (
	"context"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// pauseImage is named in containerd's configuration and the network's manifest, which are the same for every release.
const pauseImage = "gauntlet.invalid/pause:1"

// writePodImages writes one archive with all the images that kubeadm would pull, under the names that it expects.
func (b build) writePodImages(ctx context.Context, from ingredients, archive string) error {
	listed, err := output(ctx, exec.Command(filepath.Join(from.kubernetes, "kubeadm"), "config", "images", "list", "--kubernetes-version", b.version.Tag()))
	if err != nil {
		return err
	}
	base, err := writeLayer(b.dir, debFiles(ctx, from.podPackages), recipeLinks("pod-links"))
	if err != nil {
		return err
	}
	images := map[name.Reference]v1.Image{}
	for _, reference := range append(strings.Fields(listed), pauseImage) {
		tag, err := name.NewTag(reference)
		if err != nil {
			return err
		}
		if images[tag], err = b.podImage(path.Base(tag.RepositoryStr()), base, from); err != nil {
			return fmt.Errorf("making %s: %w", reference, err)
		}
	}
	return tarball.MultiRefWriteToFile(archive, images)
}

func (b build) podImage(program string, base layer, from ingredients) (v1.Image, error) {
	dir := from.kubernetes
	switch program {
	case "pause":
		return newImage(v1.Config{Entrypoint: []string{"catatonit", "-P"}, User: "65535:65535"}, base)
	case "coredns", "etcd":
		dir = from.compiled
	}
	target := "usr/local/bin/" + program
	top, err := writeLayer(b.dir, copiedFile(target, programMode, filepath.Join(dir, program)))
	if err != nil {
		return nil, err
	}
	return newImage(v1.Config{Entrypoint: []string{"/" + target}}, base, top)
}
