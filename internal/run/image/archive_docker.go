package image

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"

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
