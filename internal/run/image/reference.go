package image

import (
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// ownRegistry can never resolve, so nothing but an image built here can have a name under it.
const ownRegistry = "gauntlet.invalid"

// reference names an image the way containerd stores it, so that equal references mean the same image.
type reference struct {
	// repository includes the registry.
	repository string
	// version is ":TAG" or "@DIGEST". A digest overrides a tag, as it does for the kubelet.
	version string
}

func parseReference(text string) (reference, error) {
	parsed, err := name.ParseReference(text)
	if err != nil {
		return reference{}, fmt.Errorf("%q is not an image reference; write it like example.com/team/app:1.0", text)
	}
	registry := parsed.Context().RegistryStr()
	if registry == name.DefaultRegistry {
		registry = "docker.io"
	}
	separator := ":"
	if _, isDigest := parsed.(name.Digest); isDigest {
		separator = "@"
	}
	return reference{repository: registry + "/" + parsed.Context().RepositoryStr(), version: separator + parsed.Identifier()}, nil
}

func (r reference) String() string {
	return r.repository + r.version
}

// pulledByDefault reports whether the API server gives a container with this image the pull policy Always.
func pulledByDefault(text string) bool {
	named, _, hasDigest := strings.Cut(text, "@")
	_, tag, hasTag := strings.Cut(named[strings.LastIndex(named, "/")+1:], ":")
	return tag == "latest" || !hasTag && !hasDigest
}
