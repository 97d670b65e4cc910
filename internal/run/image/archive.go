package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gauntlet-e2e/gauntlet/internal/base/limit"
)

const (
	dockerManifestFile = "manifest.json"
	ociLayoutFile      = "oci-layout"
	ociIndexFile       = "index.json"
	// largestManifest is the limit that registries set. Larger files are layers, and are not kept in memory.
	largestManifest = 4 << 20
)

// archive is a tar of images, as docker save writes it or in the OCI layout.
type archive struct {
	path string
	// images has a digest of each image's content, to find two that share a name.
	images map[reference]string
	// index takes the place of an OCI layout's own. It is nil for Docker's format.
	index []byte
}

// contents has every file of an archive, with its text if it may be a manifest.
type contents map[string][]byte

func readArchive(file string) (archive, error) {
	found, err := readContents(file)
	if errors.Is(err, limit.ErrExceeded) {
		return archive{}, err
	}
	if err != nil {
		return archive{}, fmt.Errorf("this is not a whole tar file, plain or gzipped (%w)", err)
	}
	read := archive{path: file, images: map[reference]string{}}
	_, isOCI := found[ociLayoutFile]
	_, isDocker := found[dockerManifestFile]
	if !isOCI && !isDocker {
		return archive{}, fmt.Errorf("this tar file holds no image, as it has neither %s nor %s", dockerManifestFile, ociLayoutFile)
	}
	// Docker 25 and later write both formats into one archive.
	if isOCI {
		err = read.addOCI(found)
	}
	if isDocker && err == nil && len(read.images) == 0 {
		err = read.addDocker(found)
	}
	if err == nil && len(read.images) == 0 {
		err = errors.New("no image in it has a repository and tag, so no pod could name one")
	}
	return read, err
}

func readContents(file string) (contents, error) {
	found := contents{}
	var count, size, kept int64
	return found, walk(file, func(header *tar.Header, body io.Reader) (err error) {
		var text []byte
		if header.Size <= largestManifest {
			text, err = io.ReadAll(body)
		}
		if !json.Valid(text) {
			text = nil
		}
		found[path.Clean(header.Name)] = text
		count++
		size += min(header.Size, limit.ArchiveBytes+1)
		kept += int64(len(header.Name) + len(text))
		if count > limit.ArchiveFiles || size > limit.ArchiveBytes || kept > limit.ArchiveManifestBytes {
			return fmt.Errorf("this archive %w of %d files, %d GB, or %d MB of manifests; save the images in several",
				limit.ErrExceeded, limit.ArchiveFiles, limit.ArchiveBytes>>30, limit.ArchiveManifestBytes>>20)
		}
		return err
	})
}

func (c contents) require(files ...string) error {
	for _, file := range files {
		if _, ok := c[path.Clean(file)]; !ok {
			return fmt.Errorf("its file %q is missing", file)
		}
	}
	return nil
}

func (a archive) references() []reference {
	return slices.SortedFunc(maps.Keys(a.images), func(x, y reference) int { return strings.Compare(x.String(), y.String()) })
}

// write writes the archive as a plain tar, from which containerd takes exactly the names in a.images.
func (a archive) write(w io.Writer) error {
	out := tar.NewWriter(w)
	err := walk(a.path, func(header *tar.Header, body io.Reader) error {
		switch file := path.Clean(header.Name); {
		case file == ociLayoutFile && a.index == nil:
			return nil
		case file == ociIndexFile && a.index != nil:
			header.Size = int64(len(a.index))
			body = bytes.NewReader(a.index)
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		_, err := io.Copy(out, body)
		return err
	})
	if err != nil {
		return err
	}
	return out.Close()
}

// walk visits each entry of a tar file, which may be gzipped whatever its name says.
func walk(file string, visit func(*tar.Header, io.Reader) error) error {
	opened, err := os.Open(file)
	if err != nil {
		return err
	}
	defer opened.Close()
	var stream io.Reader = opened
	var magic [2]byte
	if _, err := opened.ReadAt(magic[:], 0); err == nil && magic == [2]byte{0x1f, 0x8b} {
		if stream, err = gzip.NewReader(opened); err != nil {
			return err
		}
	}
	entries := tar.NewReader(stream)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// gzip's checksum comes after the tar's end.
			_, err = io.Copy(io.Discard, stream)
			return err
		}
		if err == nil {
			err = visit(header, entries)
		}
		if err != nil {
			return err
		}
	}
}
