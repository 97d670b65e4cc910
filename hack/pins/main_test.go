package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func TestARowWithOnlyAMinorGetsItsPatchAndItsImage(t *testing.T) {
	g := NewWithT(t)
	site := httptest.NewServer(http.FileServer(http.Dir(testenv.WriteFiles(t, map[string]string{
		"release/stable-1.50.txt": "v1.50.7\n", "release/stable-1.51.txt": "v1.51.2", "release/stable-1.52.txt": "v1.52.0",
	}))))
	defer site.Close()
	images := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer images.Close()
	from := sources{assets: asset.Store{Cache: t.TempDir(), Offline: true}, site: site.URL, images: images.Listener.Addr().String() + "/node"}
	for _, tag := range []string{"v1.51.10", "v1.51.9", "latest"} {
		reference, err := name.NewTag(from.images + ":" + tag)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(remote.Write(reference, empty.Image)).To(Succeed())
	}
	digest, err := empty.Image.Digest()
	g.Expect(err).NotTo(HaveOccurred())

	dir := testenv.WriteFiles(t, map[string]string{"pins": "# pins\n1.30.3\n1.50.1 v1.50.0@kept\n1.51\n1.52\n", "early": "1.50\n1.53\n"})
	g.Expect(from.refreshFile(t.Context(), filepath.Join(dir, "pins"))).To(Succeed())
	g.Expect(from.refreshFile(t.Context(), filepath.Join(dir, "early"))).To(MatchError(ContainSubstring("1.53")))
	g.Expect(testenv.ReadFiles(t, dir)).To(Equal(map[string]string{
		"pins": "# pins\n1.30.3\n1.50.7 v1.50.0@kept\n1.51.2 v1.51.10@" + digest.String() + "\n1.52.0\n", "early": "1.50\n1.53\n",
	}))
}
