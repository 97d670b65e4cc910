package bake

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Layer is an uncompressed tar file. It never crosses a network, and each node would spend seconds on decompressing it.
type Layer struct {
	path   string
	digest v1.Hash
	size   int64
}

// WriteLayer writes a new tar file in a folder.
func WriteLayer(dir string, parts ...Content) (Layer, error) {
	file, err := os.CreateTemp(dir, "layer-")
	if err != nil {
		return Layer{}, err
	}
	defer file.Close()
	hash := sha256.New()
	buffer := bufio.NewWriter(io.MultiWriter(file, hash))
	out := &tarWriter{archive: tar.NewWriter(buffer), folders: map[string]bool{".": true}}
	for _, write := range parts {
		if err := write(out); err != nil {
			return Layer{}, err
		}
	}
	if err := errors.Join(out.archive.Close(), buffer.Flush()); err != nil {
		return Layer{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}
	return Layer{path: file.Name(), digest: digest, size: size}, errors.Join(err, file.Close())
}

// Path returns the path of the tar file.
func (l Layer) Path() string { return l.path }

// imageLayer adapts a Layer to go-containerregistry's v1.Layer.
type imageLayer struct{ Layer }

func (l imageLayer) Digest() (v1.Hash, error) { return l.digest, nil }

func (l imageLayer) DiffID() (v1.Hash, error) { return l.digest, nil }

func (l imageLayer) Compressed() (io.ReadCloser, error) { return os.Open(l.path) }

func (l imageLayer) Uncompressed() (io.ReadCloser, error) { return os.Open(l.path) }

func (l imageLayer) Size() (int64, error) { return l.size, nil }

func (imageLayer) MediaType() (types.MediaType, error) { return types.DockerUncompressedLayer, nil }

// NewImage stacks layers, for Linux on this machine's architecture.
func NewImage(config v1.Config, layers ...Layer) (v1.Image, error) {
	config.Env = append(config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	for i := 0; err == nil && i < len(layers); i++ {
		image, err = mutate.AppendLayers(image, imageLayer{layers[i]})
	}
	return image, err
}
