package asset

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"runtime"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/gauntlet-e2e/gauntlet/internal/base/timeout"
)

// longestPull bounds the download of an image, whose library has no way to notice a stall.
const longestPull = 15 * time.Minute

// extractFromImage copies the entry point out of the program's image. It uses Docker's logins.
func (p Program) extractFromImage(ctx context.Context, wanted request) error {
	wanted.report.Begin("downloading " + p.Image)
	ctx, cancel := timeout.Within(ctx, longestPull, "downloading "+p.Image)
	defer cancel()

	reference, err := name.ParseReference(p.Image)
	if err != nil {
		return err
	}
	image, err := remote.Image(reference,
		remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	if len(config.Config.Entrypoint) == 0 {
		return errors.New("it has no entry point")
	}
	files := mutate.Extract(image)
	defer files.Close()

	return installFromArchive(files, config.Config.Entrypoint[0], filepath.Join(wanted.dir, p.Name))
}

func installFromArchive(files io.Reader, file, target string) error {
	archive := tar.NewReader(files)
	for {
		header, err := archive.Next()
		if err != nil {
			return fmt.Errorf("looking for %s: %w", file, err)
		}
		if path.Join("/", header.Name) != file || header.Typeflag != tar.TypeReg {
			continue
		}
		// A layer is compared with its digest only at its end, so the rest is read before the file is kept.
		rest := readerFunc(func([]byte) (int, error) {
			_, err := io.Copy(io.Discard, files)
			return 0, cmp.Or(err, io.EOF)
		})
		return install(io.MultiReader(archive, rest), target, "")
	}
}
