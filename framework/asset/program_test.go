package asset_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	imagename "github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"
	"golang.org/x/mod/sumdb/dirhash"

	"github.com/gauntlet-e2e/gauntlet/framework/asset"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const engineManifest = "kind: Namespace\n"

func sumOf(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
}

// engineProgram can be had from nowhere until a test gives it a source.
func engineProgram(t *testing.T) asset.Program {
	t.Setenv("GOPROXY", "off")
	return asset.Program{
		Name: "engine", Version: "v1.0.0", Image: "registry.invalid/engine:v1.0.0", Module: "example.invalid/engine", Package: ".", VersionVariable: "main.version",
		ManifestPath: "install.yaml", Manifest: asset.File{SHA256: sumOf(engineManifest), MirrorPath: "engine/v1.0.0/install.yaml"},
	}
}

func engineMirror(t *testing.T, files map[string]string) asset.Store {
	files["engine/v1.0.0/install.yaml"] = engineManifest
	return asset.Store{Cache: t.TempDir(), Offline: true, Mirror: testenv.WriteFiles(t, files)}
}

func TestAnEngineComesFromAMirrorOnlyWithItsChecksum(t *testing.T) {
	g := NewWithT(t)
	program := engineProgram(t)
	file := "engine/v1.0.0/bin/linux/" + runtime.GOARCH + "/engine"

	store := engineMirror(t, map[string]string{file: "altered", file + ".sha256": sumOf("program")})
	g.Expect(store.Program(t.Context(), program, nil)).Error().To(MatchError(ContainSubstring("wrong checksum")))

	store = engineMirror(t, map[string]string{file: "program", file + ".sha256": sumOf("program")})
	dir, err := store.Program(t.Context(), program, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(testenv.ReadFiles(t, dir)).To(And(HaveKeyWithValue("engine", "program"), HaveKeyWithValue(asset.ManifestName, engineManifest)))

	store.Mirror = ""
	g.Expect(store.ProgramSources(program)).To(ConsistOf("the cache"))
	g.Expect(store.Program(t.Context(), program, nil)).To(Equal(dir))
}

func TestAnEngineThatCannotBeHadOfflineIsUnavailable(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	NewWithT(t).Expect(engineMirror(t, map[string]string{}).Program(t.Context(), engineProgram(t), nil)).Error().
		To(And(MatchError(asset.ErrUnavailable), MatchError(ContainSubstring("install Go"))))
}

func TestAnEngineIsTakenOutOfItsImageOnlyIfTheLayerIsIntact(t *testing.T) {
	g := NewWithT(t)
	var isTampering atomic.Bool
	honest := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		answer := httptest.NewRecorder()
		honest.ServeHTTP(answer, in)
		maps.Copy(out.Header(), answer.Header())
		out.WriteHeader(answer.Code)
		body := answer.Body.String()
		if isTampering.Load() {
			body = strings.Replace(body, "the program", "a stranger!", 1)
		}
		fmt.Fprint(out, body)
	}))
	defer server.Close()

	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	g.Expect(errors.Join(archive.AddFS(os.DirFS(testenv.WriteFiles(t, map[string]string{"app/engine": "the program", "etc/other": "other"}))), archive.Close())).To(Succeed())
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	g.Expect(err).NotTo(HaveOccurred())
	image, err = mutate.Config(image, v1.Config{Entrypoint: []string{"/app/engine"}})
	program := engineProgram(t)
	program.Image = strings.TrimPrefix(server.URL, "http://") + "/engine:v1.0.0"
	reference, parseErr := imagename.ParseReference(program.Image)
	g.Expect(errors.Join(err, parseErr)).To(Succeed())
	g.Expect(remote.Write(reference, image)).To(Succeed())

	store := engineMirror(t, map[string]string{})
	isTampering.Store(true)
	g.Expect(store.Program(t.Context(), program, nil)).Error().To(MatchError(ContainSubstring("error verifying sha256 checksum")))
	isTampering.Store(false)
	dir, err := store.Program(t.Context(), program, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(testenv.ReadFiles(t, dir)).To(HaveKeyWithValue("engine", "the program"))
}

func TestAnEngineIsBuiltOnlyFromTheModuleThatIsPinned(t *testing.T) {
	g := NewWithT(t)
	const module = "module example.invalid/engine\n\ngo 1.21\n"
	source := testenv.WriteFiles(t, map[string]string{
		"example.invalid/engine@v1.0.0/go.mod":       module,
		"example.invalid/engine@v1.0.0/install.yaml": engineManifest,
		"example.invalid/engine@v1.0.0/main.go":      "package main\n\nvar version string\n\nfunc main() { print(version) }\n",
	})
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for file, content := range testenv.ReadFiles(t, source) {
		out, err := archive.Create(file)
		g.Expect(err).NotTo(HaveOccurred())
		fmt.Fprint(out, content)
	}
	g.Expect(archive.Close()).To(Succeed())
	proxy := testenv.WriteFiles(t, map[string]string{
		"example.invalid/engine/@v/v1.0.0.info": `{"Version": "v1.0.0"}`, "example.invalid/engine/@v/v1.0.0.mod": module, "example.invalid/engine/@v/v1.0.0.zip": packed.String(),
	})
	program := engineProgram(t)
	t.Setenv("GOPROXY", "file://"+proxy)
	t.Setenv("GOSUMDB", "off")
	t.Setenv("GOMODCACHE", t.TempDir())
	// Go makes its module cache read-only.
	t.Cleanup(func() { g.Expect(exec.Command("go", "clean", "-modcache").Run()).To(Succeed()) })
	store := asset.Store{Cache: t.TempDir(), Offline: true}

	program.ModuleSum = "h1:another"
	g.Expect(store.Program(t.Context(), program, nil)).Error().To(MatchError(ContainSubstring("nothing was built")))

	var err error
	program.ModuleSum, err = dirhash.HashZip(filepath.Join(proxy, "example.invalid/engine/@v/v1.0.0.zip"), dirhash.Hash1)
	g.Expect(err).NotTo(HaveOccurred())
	dir, err := store.Program(t.Context(), program, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(testenv.ReadFiles(t, dir)).To(HaveKeyWithValue(asset.ManifestName, engineManifest))
	if runtime.GOOS == "linux" {
		g.Expect(exec.Command(filepath.Join(dir, "engine")).CombinedOutput()).To(BeEquivalentTo("v1.0.0"))
	}
}
