package bake

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"

	"github.com/gauntlet-e2e/gauntlet/internal/base/process"
)

// unusedPattern matches the files that a node does not need. Licences are kept, in usr/share/doc/*/copyright.
var unusedPattern = regexp.MustCompile(`^usr/(share/(man|info|locale|doc/[^/]+)|lib/[^/]+/gconv)/`)

// DebFiles returns the files of Debian packages, at their paths in the packages.
func DebFiles(ctx context.Context, packages []string) Content {
	return func(out *tarWriter) error {
		for _, file := range packages {
			if err := unpackDeb(ctx, file, out); err != nil {
				return fmt.Errorf("unpacking %s: %w", filepath.Base(file), err)
			}
		}
		return nil
	}
}

func unpackDeb(ctx context.Context, file string, out *tarWriter) error {
	reader, writer := io.Pipe()
	defer reader.Close()
	command := exec.Command("dpkg-deb", "--fsys-tarfile", file)
	command.Stdout = writer
	go func() { writer.CloseWithError(process.Run(ctx, command)) }()

	archive := tar.NewReader(reader)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The command's own error comes after the archive's padding.
			_, err = io.Copy(io.Discard, reader)
			return err
		}
		if err != nil {
			return err
		}
		if name := path.Clean(header.Name); unusedPattern.MatchString(name) && path.Base(name) != "copyright" {
			continue
		}
		if err := out.add(header, archive); err != nil {
			return err
		}
	}
}

// Extract unpacks Debian packages into a folder of the host.
func Extract(ctx context.Context, packages []string, dir string) error {
	for _, file := range packages {
		if _, err := process.Output(ctx, exec.Command("dpkg-deb", "--extract", file, dir)); err != nil {
			return fmt.Errorf("unpacking %s: %w", filepath.Base(file), err)
		}
	}
	return nil
}
