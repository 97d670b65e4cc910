package nodeimage

import (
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

// layer is a tar file that stays uncompressed. It never crosses a network, and each node would spend seconds on gunzip.
type layer struct {
	path   string
	digest v1.Hash
	size   int64
}

func writeLayer(dir string, parts ...content) (layer, error) {
	file, err := os.CreateTemp(dir, "layer-")
	if err != nil {
		return layer{}, err
	}
	defer file.Close()
	hash := sha256.New()
	buffer := bufio.NewWriter(io.MultiWriter(file, hash))
	out := newTarWriter(buffer)
	for _, write := range parts {
		if err := write(out); err != nil {
			return layer{}, err
		}
	}
	if err := errors.Join(out.archive.Close(), buffer.Flush()); err != nil {
		return layer{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	digest := v1.Hash{Algorithm: "sha256", Hex: hex.EncodeToString(hash.Sum(nil))}
	return layer{path: file.Name(), digest: digest, size: size}, errors.Join(err, file.Close())
}

func (l layer) Digest() (v1.Hash, error)             { return l.digest, nil }
func (l layer) DiffID() (v1.Hash, error)             { return l.digest, nil }
func (l layer) Compressed() (io.ReadCloser, error)   { return os.Open(l.path) }
func (l layer) Uncompressed() (io.ReadCloser, error) { return os.Open(l.path) }
func (l layer) Size() (int64, error)                 { return l.size, nil }
func (layer) MediaType() (types.MediaType, error)    { return types.DockerUncompressedLayer, nil }

// newImage stacks layers, for Linux on this machine's architecture.
func newImage(config v1.Config, layers ...v1.Layer) (v1.Image, error) {
	config.Env = append(config.Env, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layers...)
}
