package image

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// addDocker reads the format of docker save. It keeps no registry's digest, so its images are known by tag alone.
func (a *archive) addDocker(found contents) error {
	var manifest tarball.Manifest
	if err := json.Unmarshal(found[dockerManifestFile], &manifest); err != nil {
		return fmt.Errorf("its %s is malformed (%w)", dockerManifestFile, err)
	}
	for _, entry := range manifest {
		if err := found.require(append([]string{entry.Config}, entry.Layers...)...); err != nil {
			return err
		}
		for _, tag := range entry.RepoTags {
			image, err := parseReference(tag)
			if err != nil {
				return err
			}
			a.images[image] = fmt.Sprintf("sha256:%x", sha256.Sum256(found[path.Clean(entry.Config)]))
		}
	}
	return nil
}

const (
	containerdName = "io.containerd.image.name"
	ociName        = "org.opencontainers.image.ref.name"
)

// addOCI reads an OCI layout, and writes it a new index: containerd takes the names as they are, whereas the kubelet
// asks for normalized ones, and finds an image by digest only if that is one of its names.
func (a *archive) addOCI(found contents) error {
	var index v1.IndexManifest
	if err := json.Unmarshal(found[ociIndexFile], &index); err != nil {
		return fmt.Errorf("its %s is missing or malformed (%w)", ociIndexFile, err)
	}
	var named []v1.Descriptor
	for _, entry := range index.Manifests {
		name := cmp.Or(entry.Annotations[containerdName], entry.Annotations[ociName])
		// The OCI name may be a bare tag, which says nothing of the repository.
		if !strings.ContainsAny(name, "/:@") {
			continue
		}
		image, err := parseReference(name)
		if err != nil {
			return err
		}
		content, err := found.identify(entry)
		if err != nil {
			return err
		}
		for _, alias := range []reference{image, {repository: image.repository, version: "@" + entry.Digest.String()}} {
			earlier, repeated := a.images[alias]
			if repeated && earlier != content {
				return fmt.Errorf("it has two images called %s", alias)
			}
			if !repeated {
				a.images[alias] = content
				entry.Annotations = map[string]string{containerdName: alias.String()}
				named = append(named, entry)
			}
		}
	}
	if len(named) == 0 {
		return nil
	}
	index.Manifests = named
	var err error
	a.index, err = json.Marshal(index)
	return err
}

// identify checks that an image is whole, and returns the digest of its configuration, as Docker's format has it.
// A list of platforms goes by its own digest, and may lack those that were not saved.
func (c contents) identify(entry v1.Descriptor) (string, error) {
	if err := c.require(blobPath(entry)); err != nil || !entry.MediaType.IsImage() {
		return entry.Digest.String(), err
	}
	var manifest v1.Manifest
	if err := json.Unmarshal(c[blobPath(entry)], &manifest); err != nil {
		return "", fmt.Errorf("its %s is malformed (%w)", blobPath(entry), err)
	}
	for _, part := range append(manifest.Layers, manifest.Config) {
		if err := c.require(blobPath(part)); err != nil {
			return "", err
		}
	}
	return manifest.Config.Digest.String(), nil
}

func blobPath(blob v1.Descriptor) string {
	return path.Join("blobs", blob.Digest.Algorithm, blob.Digest.Hex)
}
