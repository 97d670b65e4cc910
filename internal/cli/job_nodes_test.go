//go:build nodes

package cli

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/gomega"

	"github.com/gauntlet-e2e/gauntlet/framework/release"
	"github.com/gauntlet-e2e/gauntlet/internal/testenv"
)

const jobImage = "gauntlet.invalid/shard:1"

// saveJobImage packs this build, a control plane, and the libraries that they load.
func (w workplace) saveJobImage(t *testing.T, file string) {
	controlPlane, err := testenv.Assets(t).Kubernetes(t.Context(), release.V(1, 30, 3), []string{"kube-apiserver", "kube-controller-manager"}, nil)
	w.Expect(err).NotTo(HaveOccurred())
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	add := func(path, source string) {
		content, err := os.ReadFile(source)
		w.Expect(archive.WriteHeader(&tar.Header{Name: path[1:], Mode: 0o755, Size: int64(len(content))}), err).To(Succeed())
		w.Expect(archive.Write(content)).To(Equal(len(content)))
	}
	for _, program := range []string{os.Getenv(programVariable), filepath.Join(controlPlane, "kube-apiserver"), filepath.Join(controlPlane, "kube-controller-manager")} {
		add("/opt/"+filepath.Base(program), program)
		// It fails for a program that loads none.
		libraries, _ := exec.Command("ldd", program).Output()
		for word := range strings.FieldsSeq(string(libraries)) {
			if filepath.IsAbs(word) {
				add(word, word)
			}
		}
	}
	w.Expect(archive.Close()).To(Succeed())
	config := &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Env: []string{"PATH=/opt"}}}
	built, err := mutate.ConfigFile(empty.Image, config)
	w.Expect(err).NotTo(HaveOccurred())
	built, err = mutate.AppendLayers(built, static.NewLayer(packed.Bytes(), types.DockerUncompressedLayer))
	w.Expect(os.MkdirAll(filepath.Dir(file), 0o755), err).To(Succeed())
	w.Expect(tarball.WriteToFile(file, name.MustParseReference(jobImage), built)).To(Succeed())
}

func TestNightlyTheIndexedJobRunsItsShardsOnARestrictedCluster(t *testing.T) {
	testenv.Sandbox(t)
	files := smallFiles()
	files["m.yaml"] = strings.NewReplacer(`"1.25", "1.30", "1.34"`, `"1.30"`, "[baseline]", "[baseline, privileged]").Replace(smallMatrix)
	files["outer.yaml"] = "{apiVersion: gauntlet/v1, kind: Scenario, name: outer, cluster: {profile: restricted}, " +
		"deploy: [{manifest: job.yaml, namespace: ci}], cases: [{name: job, expect: {state: ready}}]}"
	w := newWorkplace(t, files)
	w.saveJobImage(t, w.path("images", "shard.tar"))
	emitted := w.run("matrix", "m.yaml", "--emit=job", "--shards=2", "--image="+jobImage, "--binaries=/opt", "--offline")
	w.Expect(emitted).To(HaveField("Status", 0))
	w.write("job.yaml", emitted.Stdout)
	w.Expect(w.run("run", "outer.yaml", "--images=images", "--timeout=5m")).To(HaveField("Status", 0))
	w.Expect(w.results()).To(HaveExactElements(And(
		HaveField("Exempted", BeEmpty()), HaveField("ImageDigests", HaveExactElements(HaveField("Digest", HavePrefix("sha256:")))))))
	logs, err := filepath.Glob(w.path("artifacts", "cases", "outer", "job", "pods", "*.log"))
	w.Expect(logs, err).To(HaveLen(2))
	w.Expect(w.run(append([]string{"report", "--artifacts=merged", "--strict"}, logs...)...)).To(ends(0, "4 passed, 0 failed"))
}
