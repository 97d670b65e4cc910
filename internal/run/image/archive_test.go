package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func randomImage(t *testing.T) v1.Image {
	t.Helper()
	image, err := random.Image(4096, 1)
	check(t, err)
	return image
}

func digestOf(t *testing.T, image v1.Image) string {
	t.Helper()
	digest, err := image.Digest()
	check(t, err)
	return digest.String()
}

func dockerArchive(t *testing.T, images map[string]v1.Image) string {
	t.Helper()
	tagged := map[name.Tag]v1.Image{}
	for text, image := range images {
		tag, err := name.NewTag(text)
		check(t, err)
		tagged[tag] = image
	}
	var archive bytes.Buffer
	check(t, tarball.MultiWrite(tagged, &archive))
	return archive.String()
}

func ociArchive(t *testing.T, images map[string]v1.Image) string {
	t.Helper()
	dir, err := layout.Write(t.TempDir(), empty.Index)
	check(t, err)
	for text, image := range images {
		check(t, dir.AppendImage(image, layout.WithAnnotations(map[string]string{ociName: text})))
	}
	return tarOf(t, string(dir))
}

func tarOf(t *testing.T, dir string) string {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	check(t, writer.AddFS(os.DirFS(dir)))
	check(t, writer.Close())
	return archive.String()
}

func gzipped(t *testing.T, content string) string {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(content))
	check(t, err)
	check(t, writer.Close())
	return compressed.String()
}

func TestReferencesAreNormalized(t *testing.T) {
	digest := "@" + digestOf(t, empty.Image)
	for _, c := range []struct {
		written, normalized string
		pulled              bool
	}{
		{"nginx", "docker.io/library/nginx:latest", true},
		{"index.docker.io/nginx:latest", "docker.io/library/nginx:latest", true},
		{"docker.io/team/app:1", "docker.io/team/app:1", false},
		{"localhost/app:1", "localhost/app:1", false},
		{"example.com:5000/a", "example.com:5000/a:latest", true},
		{"app" + digest, "docker.io/library/app" + digest, false},
		{"app:1" + digest, "docker.io/library/app" + digest, false},
		{"app:latest" + digest, "docker.io/library/app" + digest, true},
	} {
		image, err := parseReference(c.written)
		check(t, err)
		NewWithT(t).Expect(image.String()).To(Equal(c.normalized))
		NewWithT(t).Expect(pulledByDefault(c.written)).To(Equal(c.pulled), c.written)
	}
}

func TestOCIArchiveGetsTheNamesThatAKubeletAsksFor(t *testing.T) {
	g := NewWithT(t)
	image := randomImage(t)
	dir := testenv.WriteFiles(t, map[string]string{"a.tar": ociArchive(t, map[string]v1.Image{"app:1": image, "app:2": image, "v3": image})})
	read, err := readArchive(filepath.Join(dir, "a.tar"))
	check(t, err)
	var index v1.IndexManifest
	check(t, json.Unmarshal(read.index, &index))
	var names []string
	for _, entry := range index.Manifests {
		names = append(names, entry.Annotations[containerdName])
	}
	g.Expect(names).To(ConsistOf("docker.io/library/app:1", "docker.io/library/app:2", "docker.io/library/app@"+digestOf(t, image)))
}

func TestCheckDir(t *testing.T) {
	image := map[string]v1.Image{"app:1": randomImage(t)}
	docker := dockerArchive(t, image)
	packed := gzipped(t, docker)
	holding := func(file, content string) string {
		return tarOf(t, testenv.WriteFiles(t, map[string]string{file: content}))
	}
	for name, c := range map[string]struct {
		files map[string]string
		fault string
	}{
		"one image in every format": {files: map[string]string{
			"a.tar": docker, "b.tgz": packed, "c.tar.gz": gzipped(t, ociArchive(t, image)), "README.md": "text", "._a.tar": "metadata",
		}},
		"no archive":        {map[string]string{"README.md": "text"}, "has no file that ends in .tar"},
		"text":              {map[string]string{"a.tar": "not found"}, "a.tar: this is not a whole tar file"},
		"cut short":         {map[string]string{"a.tar": docker[:len(docker)/2]}, "a.tar: this is not a whole tar file"},
		"gzip cut short":    {map[string]string{"a.tgz": packed[:len(packed)-4]}, "a.tgz: this is not a whole tar file"},
		"zstd":              {map[string]string{"a.tar.zst": "\x28\xb5\x2f\xfd"}, "plain or gzipped"},
		"a root filesystem": {map[string]string{"a.tar": holding("etc/passwd", "")}, "holds no image"},
		"bad manifest":      {map[string]string{"a.tar": holding("manifest.json", "{")}, "manifest.json is malformed"},
		"no index":          {map[string]string{"a.tar": holding("oci-layout", "{}")}, "index.json is missing"},
		"missing part":      {map[string]string{"a.tar": holding("manifest.json", `[{"Config": "c.json"}]`)}, `"c.json" is missing`},
		"only a tag":        {map[string]string{"a.tar": ociArchive(t, map[string]v1.Image{"v1": randomImage(t)})}, "no pod could name one"},
		"two of one name": {
			map[string]string{"a.tar": docker, "b.tar": dockerArchive(t, map[string]v1.Image{"docker.io/library/app:1": randomImage(t)})},
			"b.tar each have their own docker.io/library/app:1; keep one",
		},
	} {
		t.Run(name, func(t *testing.T) {
			err := CheckDir(testenv.WriteFiles(t, c.files))
			if c.fault == "" {
				check(t, err)
			} else {
				NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.fault)))
			}
		})
	}
	NewWithT(t).Expect(CheckDir(filepath.Join(t.TempDir(), "absent"))).To(MatchError(ContainSubstring("give --images a folder")))
	NewWithT(t).Expect(CheckDir("")).To(Succeed())
}
